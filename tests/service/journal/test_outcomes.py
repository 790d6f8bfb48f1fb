import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from visitscore_trainer.table import read_table


def test_an_outcome_and_a_treatment_can_come_apart(ward, clinic_visits):
    visit = clinic_visits[0]
    assert ward.http.post(f"{ward.path(visit)}/outcome", json={"cured": True}).status_code == 404
    ward.put(visit)
    ward.outcome(visit, treatment="Rest")
    both = ward.outcome(visit, cured=False)
    assert (both["treatment"], both["cured"]) == ("Rest", False)
    assert ward.outcome(visit, cured=False) == both
    ward.outcome(visit, cured=None, treatment=None)
    assert "outcome" not in ward.get(ward.path(visit))


@pytest.mark.parametrize("body", [{}, {"cured": "maybe"}, {"cured": 0}, {"remitted": True}])
def test_an_unclear_outcome_is_refused(ward, clinic_visits, body):
    ward.put(clinic_visits[0])
    assert ward.http.post(f"{ward.path(clinic_visits[0])}/outcome", json=body).status_code == 422


def test_live_metrics_agree_with_scikit_learn(ward, clinic_visits):
    visits = clinic_visits[:24]
    said = [ward.put(visit)["cure"]["probability"] for visit in visits]
    cured = [place % 3 == 0 for place in range(len(visits))]
    unscored = visits[0] | {"visit_id": "empty", "observations": {}}
    ward.put(unscored)
    for visit, truth in zip([*visits, unscored], [*cured, True], strict=True):
        ward.outcome(visit, cured=truth)
    (live,) = ward.get("/v1/outcomes/metrics")["models"]
    assert (live["visits"], live["abstained"]) == (25, 1)
    assert live["metrics"]["auc"] == pytest.approx(roc_auc_score(cured, said), abs=1e-4)
    assert live["metrics"]["brier"] == pytest.approx(brier_score_loss(cured, said), abs=1e-4)
    events = sum(tenth["visits"] * tenth["observed"] for tenth in live["calibration"])
    assert events == pytest.approx(sum(cured), abs=0.01)


def test_one_outcome_gives_no_auc(ward, clinic_visits):
    ward.put(clinic_visits[0])
    ward.outcome(clinic_visits[0], cured=True)
    assert "auc" not in ward.get("/v1/outcomes/metrics")["models"][0]["metrics"]


def test_the_export_has_the_studys_names_and_values(ward):
    for number, outcome in enumerate([{"cured": True}, {"cured": False}, {"treatment": "Rest"}]):
        visit = {"patient_id": "007", "visit_id": f"V{number}", "time": f"2026-01-0{number + 1}"}
        ward.put(
            visit, observations={"AGE": 60, "site": "A", "Remitted": 1 if number < 2 else None}
        )
        ward.outcome(visit, diagnosis="depression", **outcome)
    names = ("patient_id", "visit", "date", "age", "site", "diagnosis", "recorded_treatment")
    rows = ward.export()
    assert [rows[2][name] for name in names] == [
        *("007", "V2", "2026-01-03", "60", "A", "depression", "Rest")
    ]
    assert [row[name] for row in rows for name in row if name.lower() == "remitted"] == [
        "1",
        "0",
        "",
    ]


def test_the_export_runs_no_formula_and_reads_back_as_recorded(ward, tmp_path):
    seen = {"note": '=1+1\n- "tremor";@home', "=site": "'+ve", "change": -1.5, "word": "it's"}
    ward.put({"patient_id": "=p", "visit_id": "V1", "observations": seen})
    (row,) = ward.export()
    assert (row["patient_id"], row["'=site"], row["change"]) == ("'=p", "''+ve", "-1.5")
    assert row["note"] == "'=1+1\n'- \"tremor\";'@home"
    (tmp_path / "journal.csv").write_bytes(ward.http.get("/v1/outcomes/export").content)
    table = read_table(tmp_path / "journal.csv")
    expected = seen | {"patient_id": "=p", "change": "-1.5"}
    assert {name: table.values(name)[0] for name in expected} == expected
