import pytest
from tests.ehr import PID, hook, message, observation, obx

CROWDED = observation(component=[{}] * 250_001)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/fhir/$score", {"json": CROWDED}),
        ("/cds-services/visitscore-patient-view", {"json": hook(CROWDED)}),
        ("/hl7v2", {"content": message(PID, *["OBX|"] * 250_001)}),
        ("/hl7v2", {"content": message(PID, obx("1~" * 500_001)).replace("~", "!")}),
    ],
    ids=["FHIR", "CDS Hooks", "HL7 segments", "HL7 repeats"],
)
def test_a_record_of_too_many_parts_is_refused_unread(clinic_server, path, body):
    answer = clinic_server.http.post(path, **body)
    assert (answer.status_code, "VISITSCORE_MAX_RECORD_PARTS" in answer.text) == (413, True)
