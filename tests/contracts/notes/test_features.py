from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.contracts.notes.analysers import analyser

from visitscore_contracts.notes import Analyser, Rules, View, tokens

PARTS = [
    *("no", "not", "denies", "mother", "if", "stopped", "resolved", "but", "or", "family history"),
    *("tremor", "Falls", "chest pain", "Sinemet", "n/v", "p.o.", "100 mg", "Allergies", "PLAN"),
    *(":", ".", ",", "-", "+", "[ ]", "[x]", "(", "\n", "\r\n", "\f", "é", "\xad", "\ud800"),
]
part = st.one_of(st.sampled_from(PARTS), st.sampled_from(PARTS), st.text(max_size=3))
notes = st.lists(st.tuples(part, st.sampled_from([" ", " ", ""])).map("".join), max_size=40).map(
    "".join
)
VIEWS = [
    View(),
    View(stem=False, context=False),
    View(sections=("plan", "allergies")),
    View("symptoms"),
    View("medications"),
]


def test_context_makes_different_terms():
    text = (
        "Tremor, 3 of them. No falls. Mother had tremor. No family history of gout. Call if fever."
    )
    assert analyser().terms(text, View("symptoms")) == [
        "tremor",
        "no falls",
        "family tremor",
        "no family gout",
        "if fever",
    ]


def test_words_are_stemmed_without_numbers_or_stop_words():
    assert analyser().terms("He was shaking 3x; denies falls!", View()) == ["shake", "no fall"]


def test_spanish_accents_make_no_difference():
    terms = analyser("es").terms("Sin vómitos. Sin vomitos. Sin vo\u0301mitos.", View())
    assert terms == ["no vomit"] * 3


def test_a_combination_counts_as_its_ingredients():
    assert analyser().terms("Sinemet", View("medications")) == ["carbidopa", "levodopa"]


def test_a_view_keeps_to_its_sections():
    assert analyser().terms("HPI: tremor\nPlan: walk", View(sections=("plan",))) == ["plan", "walk"]


def test_an_unknown_section_is_refused():
    with pytest.raises(ValueError, match='no section "plans"'):
        analyser().terms("", View(sections=("plans",)))


@pytest.mark.parametrize("leak", ["parkinson*", "Parkinson*", "PÁRKINSON*"])
@pytest.mark.parametrize("kind", ["words", "symptoms"])
def test_leak_words_are_dropped(kind, leak):
    text = "Tremor. Parkinson's. No parkinsonism."
    assert analyser().terms(text, View(kind, leak_words=(leak,))) == ["tremor"]


def test_known_words_ignore_context():
    encoder = analyser().encoder(View(), ["tremor"], familiar=["patient"])
    ids, words, known = encoder.encode("Patient: tremor. No tremor. Xyzzy. Привет.")
    assert (ids.tolist(), words, known) == ([0], 5, 3)


@pytest.mark.parametrize("view", VIEWS)
@given(notes)
def test_ids_are_those_of_the_terms(view, text):
    terms = analyser().terms(text, view)
    vocabulary = sorted(set(terms))[::2]
    ids, words, _ = analyser().encoder(view, vocabulary).encode(text)
    assert [vocabulary[i] for i in ids] == [term for term in terms if term in vocabulary]
    assert words == len(terms)


@settings(max_examples=300)
@given(notes, notes)
def test_nothing_crosses_a_form_feed(first, second):
    def terms(text):
        return analyser().terms(text, View())

    assert terms(f"{first}\f{second}") == terms(first) + terms(second)


@settings(max_examples=300)
@given(notes)
def test_mentions_lie_within_any_text(text):
    found = analyser().annotate(text, ["tremor"])
    assert all(0 <= span.start < span.end <= len(text) for span in found.mentions + found.sections)
    assert all(text[m.start : m.start + 3] == "tre" for m in found.mentions if m.kind == "term")


def test_rules_survive_a_package():
    rules = analyser().rules
    assert Rules.from_json(rules.to_json()) == rules


def test_threads_agree_while_the_cache_overflows(monkeypatch):
    monkeypatch.setattr(tokens, "_MEMO_ENTRIES", 8)
    texts = [f"No tremor. Falls {'x' * size}ing daily." for size in range(3, 30)] * 20
    vocabulary = ["no tremor", "fall"]
    encode = Analyser(Rules.for_language("en")).encoder(View(), vocabulary).encode
    with ThreadPoolExecutor(4) as pool:
        assert {tuple(found.ids) for found in pool.map(encode, texts)} == {(0, 1)}


@pytest.mark.parametrize("view", VIEWS[:3])
@given(st.lists(notes, max_size=4))
def test_texts_read_together_give_what_each_gives_alone(view, texts):
    vocabulary = sorted({term for text in texts for term in analyser().terms(text, view)})
    encoder = analyser().encoder(view, vocabulary)
    _, *together = encoder.encode_each(["enough to be read in arrays " * 200, *texts])
    alone = map(encoder.encode, texts)
    assert [(e.ids.tolist(), *e[1:]) for e in together] == [(e.ids.tolist(), *e[1:]) for e in alone]
