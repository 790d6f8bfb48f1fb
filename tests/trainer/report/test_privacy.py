import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.linalg import null_space

from visitscore_trainer.report.privacy import (
    pooled,
    publishable,
    publishable_figures,
    tabulated,
    totals,
)

TABLES = arrays(
    int,
    array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=5),
    elements=st.sampled_from([0, 0, 1, 2, 4, 5, 9, 30, 30, 60]),
    fill=st.nothing(),
)


def shown(table):
    rows, columns = np.indices(table.shape).reshape(2, -1).repeat(table.ravel(), axis=1)
    return tabulated(rows, columns, table.shape, np.arange(table.sum()))


@given(TABLES)
def test_a_table_shows_true_counts_and_no_small_one(table):
    result = shown(table)
    visible = ~np.isnan(result)
    assert (result[visible] == table[visible]).all()
    assert not ((result > 0) & (result < 5)).any()


@given(TABLES)
def test_no_hidden_cell_follows_from_the_totals(table):
    rows, columns = np.nonzero(np.isnan(shown(table)))
    if len(rows):
        sums = np.vstack([rows == np.c_[:5], columns == np.c_[:5]])
        assert np.abs(null_space(sums)).max(axis=1).min() > 1e-6


def test_a_table_without_small_groups_hides_nothing():
    table = np.array([[50, 0, 5], [7, 20, 0]])
    assert (shown(table) == table).all()


def test_small_groups_are_hidden_with_enough_others_to_make_five():
    codes = np.repeat([0, 1, 2, 3], [1, 1, 9, 40])
    assert np.isnan(totals(codes, 4, np.arange(len(codes)))).tolist() == [True, True, True, False]


def test_many_visits_of_one_patient_are_a_small_group():
    codes = np.repeat([0, 1, 2], [30, 10, 40])
    patients = np.r_[np.zeros(30, int), 1:51]
    assert np.isnan(totals(codes, 3, patients)).tolist() == [True, True, False]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 60), st.booleans()), min_size=30))
def test_pools_are_neighbours_and_neither_side_of_one_is_small(entries):
    codes, patients, sides = map(np.array, zip(*entries, strict=True))
    pools = pooled(codes, 10, patients, sides)
    assert set(np.diff(pools)) <= {0, 1}
    assert set(pools[codes]) == set(range(pools.max() + 1))
    for pool in set(pools) if pools.max() else ():
        for side in (sides, ~sides):
            assert not 0 < len(set(patients[side & (pools[codes] == pool)])) < 5


@pytest.mark.parametrize(
    ("remark", "expected"),
    [
        ("Dropped 2 duplicate rows.", "Dropped fewer than 5 duplicate rows."),
        ("Dropped 1,204 duplicate rows.", "Dropped 1,204 duplicate rows."),
        ("Left out 12 rows with no id (first: a (1).csv, row 7).", "Left out 12 rows with no id."),
        (
            "3 values conflict (age: 2, sex: 1; first: a.csv, row 2 and a.csv, row 9). See it.",
            "Fewer than 5 values conflict (age: fewer than 5, sex: fewer than 5). See it.",
        ),
        ("Joined b.csv: 98 of 100 visits gained", "Joined b.csv: nearly all of 100 visits gained"),
        ("Unknown in crp (1, from row 33).", "Unknown in crp (fewer than 5)."),
        ("Unknown in crp (1,200).", "Unknown in crp (1,200)."),
        ("Left out 9 patients with no visit at or before 4.", None),
    ],
)
def test_a_remark_loses_its_rows_and_small_counts(remark, expected):
    assert publishable(remark) == (expected or remark)


def test_a_check_loses_a_small_share_and_keeps_its_threshold():
    figures = "clusters hold 2.0% to 61.0% of visits; needs 2.5% to 90%"
    expected = "clusters hold under 5% to 61.0% of visits; needs 2.5% to 90%"
    assert publishable_figures(figures, 100) == expected
