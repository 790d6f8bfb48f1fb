import pytest
from tests.ehr import PID, PV1, bundle, encounter, hook, message, observation, obx, patient
from tests.journals import Ward, ok, path
from tests.servers import Server


@pytest.fixture(scope="module")
def recording_server(clinic_models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recording")
    options = ["--journal", f"sqlite:///{folder / 'journal.db'}", "--record-ehr", "true"]
    with Server(folder, "--models", clinic_models, *options) as server:
        yield server.ready()


@pytest.fixture
def recording(recording_server):
    ok(recording_server.http.delete(path("p1")))
    return Ward(recording_server)


def seen(ward):
    (visit,) = ward.history("p1")
    return {name: visit["observations"].get(name) for name in ("sodium", "crp")}


def test_nothing_is_recorded_unless_the_operator_asks(ward):
    ok(ward.http.post("/fhir/$score", json=bundle(patient(), encounter(), observation())))
    assert ward.export() == []


def test_a_new_chart_replaces_the_last_and_keeps_what_a_clinician_added(recording):
    def send(**more):
        chart = bundle(patient(), encounter(), observation(**more))
        ok(recording.http.post("/fhir/$score", json=chart))

    send()
    ok(recording.http.patch(path("p1", "e1"), json={"observations": {"crp": 4}}))
    history = recording.history("p1")
    send()
    assert recording.history("p1") == history
    assert (history[0]["source"], seen(recording)) == ("ehr", {"sodium": 139, "crp": 4})
    send(status="entered-in-error")
    assert seen(recording) == {"sodium": None, "crp": 4}


def test_hl7_messages_add_up_and_can_take_a_result_back(recording):
    def send(result):
        recording.http.post("/hl7v2", content=message(PID, PV1, result)).raise_for_status()
        return seen(recording)

    send(obx())
    assert send(obx(4, "mg/L", code="CRP")) == {"sodium": 139, "crp": 4}
    assert send(obx(f11="W")) == {"sodium": None, "crp": 4}
    assert send(obx("<1", "mg/L", code="CRP", kind="ST")) == {"sodium": None, "crp": None}


def test_a_discharge_is_recorded_and_a_look_at_the_chart_is_not(recording):
    services = {each["hook"]: each["id"] for each in recording.get("/cds-services")["services"]}
    for name, visits in (("patient-view", 0), ("encounter-discharge", 1)):
        request = hook(patient(), encounter(), observation(), name=name)
        ok(recording.http.post(f"/cds-services/{services[name]}", json=request))
        assert len(recording.export()) == visits


def test_a_visit_without_an_encounter_goes_by_its_day_and_one_without_a_patient_warns(recording):
    ok(recording.http.post("/fhir/$score", json=bundle(patient(), observation())))
    assert recording.history("p1")[0]["visit_id"] == "ehr-2026-03-01"
    answer = recording.http.post("/fhir/$score", json=bundle(observation(subject=None)))
    assert "not recorded" in answer.raise_for_status().text
