import pytest
from tests.contracts.notes.analysers import analyser


def mentions(text, kind, terms=(), language="en"):
    return [m for m in analyser(language).annotate(text, terms).mentions if m.kind == kind]


def sections(text):
    return [(s.name, text[s.start : s.end].strip()) for s in analyser().annotate(text).sections]


@pytest.mark.parametrize(
    ("text", "orders"),
    [
        (
            "levodopa 100 mg three times daily for 2 weeks",
            [("100 mg", "three times daily", "2 weeks")],
        ),
        ("Sinemet 25/100 t.i.d. Sleeps well.", [("25/100", "t.i.d.", None)]),
        ("carbidopa-levodopa 25-100 mg QID", [("25-100 mg", "QID", None)]),
        ("amoxicillin 500mg PO q8h x 7d", [("500mg", "q8h", "7d")]),
        ("prednisolone 30 mg od for 5/7", [("30 mg", "od", "5/7")]),
        ("clozapine 12.5 mg nocte", [("12.5 mg", "nocte", None)]),
        ("lamotrigine 2 mg/kg/day", [("2 mg/kg/day", None, None)]),
        (
            "Tylenol 1-2 tablets every 4 to 6 hours prn",
            [("1-2 tablets", "every 4 to 6 hours prn", None)],
        ),
        ("a 5-day course of azithromycin", [(None, None, "5-day")]),
        (
            "aspirin 81 mg daily, metformin 1,000 mg BID",
            [("81 mg", "daily", None), ("1,000 mg", "BID", None)],
        ),
        ("aspirin 81 mg\nmetformin", [("81 mg", None, None), (None, None, None)]),
        ("aspirin, metformin 500 mg", [(None, None, None), ("500 mg", None, None)]),
        ("aspirin 81 mg metformin", [("81 mg", None, None), (None, None, None)]),
        ("80 mg triamcinolone and 1 mL lidocaine", [("80 mg", None, None), ("1 mL", None, None)]),
        ("levodopa (Sinemet) 100 mg", [("100 mg", None, None)] * 2),
        ("On levodopa 100 mg, tremor for 2 years", [("100 mg", None, None)]),
        ("paliperidone 100 mg IM every 4 weeks", [("100 mg", "every 4 weeks", None)]),
        ("amoxicillin 500mg TDS 5/7", [("500mg", "TDS", "5/7")]),
        ("sertraline 50 mg od 2 weeks ago", [("50 mg", "od", None)]),
        ("Risperdal 2mg ON", [("2mg", "ON", None)]),
        ("LITHIUM 400 MG ON ADMISSION", [("400 MG", None, None)]),
        ("Madopar 50/12.5 tds", [("50/12.5", "tds", None)]),
        ("lisinopril 10 mg tablet. Take 1 tablet daily.", [("10 mg", "daily", None)]),
        ("Stop aspirin. Start 5 mg ramipril.", [(None, None, None), ("5 mg", None, None)]),
        ("lisinopril for blood pressure, 10 mg", [("10 mg", None, None)]),
        ("on warfarin, BP 120/80", [(None, None, None)]),
        ("metformin, HbA1c 7.2%", [(None, None, None)]),
        ("reduce ropinirole by 2 mg", [(None, None, None)]),
        ("On lithium. Glucose 90 mg/dL daily.", [(None, None, None)]),
    ],
)
def test_a_drug_gets_its_own_order(text, orders):
    assert [(m.dose, m.frequency, m.duration) for m in mentions(text, "medication")] == orders


def test_a_spanish_order():
    (drug,) = mentions("Risperidona 2 mg cada 12 horas durante 7 días", "medication", language="es")
    assert (drug.name, drug.dose) == ("risperidone", "2 mg")
    assert (drug.frequency, drug.duration) == ("cada 12 horas", "7 días")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Sinemet", ["carbidopa/levodopa"]),
        ("Madopar", ["benserazide/levodopa"]),
        ("STALEVO", ["carbidopa/entacapone/levodopa"]),
        ("Risperdal or Clozaril", ["risperidone", "clozapine"]),
        ("paracetamol, Tylenol", ["acetaminophen"] * 2),
        ("Potassium 4.1 mmol/L, calcium 9 mg/dL, insulin resistance", []),
        ("Takes potassium", ["potassium"]),
        ("Meds: iron, calcium", ["iron", "calcium"]),
    ],
)
def test_drugs_get_generic_names(text, names):
    assert [m.name for m in mentions(text, "medication")] == names


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("SOB and diarrhoea", [("dyspnea", False), ("diarrhea", False)]),
        ("no n/v", [("nausea", True), ("vomiting", True)]),
        ("Headaches, afebrile", [("headache", False), ("fever", True)]),
        ("Hearing voices", [("auditory hallucinations", False)]),
        ("She does fall asleep", []),
        ("No appetite, tired", [("poor appetite", False), ("fatigue", False)]),
        ("Headache without aura", [("headache", False), ("aura", True)]),
        ("Apathy, ptosis, hematoma", [("apathy", False), ("ptosis", False), ("hematoma", False)]),
    ],
)
def test_symptoms_get_one_name(text, found):
    assert [(m.name, m.negated) for m in mentions(text, "symptom")] == found


@pytest.mark.parametrize(
    "before", ["é ", "e\u0301 ", "“x” ", "x\xa0", "x\r\n", "\ud800 ", "😀 ", "İß ", "\ufeff", "\0"]
)
def test_offsets_count_characters_as_given(before):
    text = before * 3 + "Doesn\u2019t have\xa0chest\xa0pain."
    (pain,) = mentions(text, "symptom")
    assert (text[pain.start : pain.end], pain.negated) == ("chest\xa0pain", True)


def test_terms_may_overlap_and_repeat():
    found = mentions("No Left  foot drop. Foot drop.", "term", ["foot drop", "left foot", "", "?!"])
    assert [(m.name, m.negated) for m in found] == [
        ("left foot", True),
        ("foot drop", True),
        ("foot drop", False),
    ]


def test_sections_run_from_heading_to_heading():
    text = "Seen today.\nHPI: tremor\n\nPHYSICAL EXAM\nNeuro: rigid\n## Plan\n- review"
    assert sections(text) == [
        ("history", "HPI: tremor"),
        ("examination", "PHYSICAL EXAM\nNeuro: rigid"),
        ("plan", "## Plan\n- review"),
    ]
    assert [m.section for m in mentions(text, "symptom")] == ["history", "examination"]


def test_sections_survive_lost_line_breaks():
    found = sections("PAST MEDICAL HISTORY: asthma MEDICATIONS: none. Plan: rest")
    assert [name for name, _ in found] == ["past_history", "medications", "plan"]


def test_a_sentence_is_no_heading():
    assert sections("We made a plan: rest.\nMedications were reviewed.") == []


def test_an_unknown_heading_ends_a_list():
    found = sections("MEDICATIONS: aspirin\n\nIMMUNIZATIONS: current")
    assert [name for name, _ in found] == ["medications", "other"]
