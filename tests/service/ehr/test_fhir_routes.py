import json
import subprocess
from pathlib import Path

import pytest
from fhir.resources.R4B import get_fhir_model_class
from hypothesis import given
from hypothesis import strategies as st
from tests.conftest import lacking
from tests.ehr import bundle, encounter, observation, patient, response

VALIDATOR = Path(__file__).with_name("validate_fhir.cjs")
VISITS = bundle(patient(), encounter(), encounter("2025-01-05", None, id="e0"))


def parameters(*given):
    return {"resourceType": "Parameters", "parameter": list(given)}


@pytest.fixture
def outputs(clinic_server, example):
    """Every sort of resource that the service writes."""
    long_id = {"resourceType": "Patient", "id": "e" + "_x" * 40}
    zoneless = observation(time="2026-03-01T08:00:00", subject=None)
    bodies = [example("fhir-bundle.json"), bundle(), long_id, zoneless, {}]
    described = ["metadata", "OperationDefinition/score", "CodeSystem/scores", "Patient/p1"]
    http = clinic_server.http
    answers = [http.post("/fhir/$score", json=body) for body in bodies]
    answers += [http.get(f"/fhir/{path}") for path in described]
    assert {answer.headers["content-type"] for answer in answers} == {"application/fhir+json"}
    assert [answer.status_code for answer in answers] == [200] * 4 + [400] + [200] * 3 + [404]
    return [answer.json() for answer in answers]


def test_the_output_is_valid_to_fhir_resources(outputs):
    for resource in outputs:
        assert get_fhir_model_class(resource["resourceType"]).model_validate(resource)


def test_the_output_is_valid_to_medplum(outputs, program):
    node = program("node")
    if not (Path(__file__).parents[3] / "node_modules" / "@medplum").is_dir():
        lacking("npm's @medplum/core and @medplum/definitions, which .ci/run installs")
    impossible = json.loads(json.dumps(outputs[0]).replace('Decimal": ', 'Decimal": 1'))
    checked = subprocess.check_output(
        [node, VALIDATOR], input=json.dumps([*outputs, impossible]).encode()
    )
    *issues, of_impossible = json.loads(checked)
    assert issues == [[]] * len(outputs)
    assert "ras-2" in str(of_impossible)


def test_an_abstention_has_its_reason_and_version_and_no_number(clinic_server):
    answer = clinic_server.http.post("/fhir/$score", json=VISITS).json()
    risk, *observations = [entry["resource"] for entry in answer["entry"]]
    assert "prediction" not in risk
    assert risk["method"]["text"] == "demo-cure version 1"
    assert observations[0]["dataAbsentReason"]["text"] in risk["note"][1]["text"]
    assert not [key for each in observations for key in each if key.startswith("value")]


@pytest.mark.parametrize(
    ("query", "named", "visit"),
    [
        ("", [], "e1"),
        ("?encounter=e0", [], "e0"),
        ("", [{"name": "encounter", "valueReference": {"reference": "Encounter/e0"}}], "e0"),
        ("", [{"name": "encounter", "resource": encounter("2020-01-01", None, id="e9")}], "e9"),
    ],
)
def test_the_visit_is_the_named_encounter_or_else_the_latest(clinic_server, query, named, visit):
    body = parameters({"name": "bundle", "resource": VISITS}, *named)
    answer = clinic_server.http.post(f"/fhir/$score{query}", json=body).json()
    assert answer["entry"][0]["resource"]["encounter"] == {"reference": f"Encounter/{visit}"}


@pytest.mark.parametrize(
    ("query", "body", "status", "cause"),
    [
        ("", "<Bundle/>", 400, "not valid JSON"),
        ("", "[" * 100_000, 400, "not valid"),
        ("", bundle(observation(valueQuantity="SECRET")), 400, "$.valueQuantity"),
        ("", bundle(bundle(bundle(bundle(bundle())))), 400, "nested"),
        ("", bundle(observation(resourceType="OBSERVATION")), 400, "resourceType"),
        ("", bundle(observation("SECRET")), 422, "sodium: "),
        ("", bundle(response({"nms01": {"valueInteger": 7}})), 422, "nms01: "),
        ("", bundle(patient(), patient(id="SECRET")), 422, "more than one patient"),
        ("?patient=SECRET", VISITS, 422, "more than one patient"),
        ("?encounter=SECRET", VISITS, 422, "does not hold"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_error_is_an_operation_outcome_that_quotes_nothing(
    clinic_server, query, body, status, cause
):
    content = body if isinstance(body, str) else json.dumps(body)
    answer = clinic_server.http.post(f"/fhir/$score{query}", content=content)
    assert answer.status_code == status
    assert cause in answer.json()["issue"][0]["diagnostics"]
    assert "SECRET" not in answer.text + clinic_server.log


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@given(st.randoms(use_true_random=True))
def test_no_damage_to_a_bundle_fails_the_service(clinic_server, random):
    body = json.loads(
        (Path(__file__).parents[3] / "examples/requests/fhir-bundle.json").read_text()
    )
    for holder, key in random.sample(list(places(body)), 3):
        holder[key] = random.choice([None, None, "", " ", "0001-01-01", 1e308, [], {}, "é" * 300])
    assert clinic_server.http.post("/fhir/$score", json=body).status_code in (200, 400, 422)
