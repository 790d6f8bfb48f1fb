"""A service that checks callers."""

import pytest
from playwright.sync_api import expect
from tests.journals import Ward
from tests.servers import eventually

from visitscore_service.access import keys


@pytest.fixture
def issue(tmp_path, capsys):
    def new_key(*arguments):
        assert keys.main([*arguments, "--file", str(tmp_path / "keys.jsonl")]) == 0
        return capsys.readouterr().out.strip()

    return new_key


@pytest.fixture
def guarded(issue, serve, clinic_models, tmp_path):
    """Call it once the keys are issued."""

    def start():
        secret, journal = issue("Dr Lind", "--role", "clinician"), f"sqlite:///{tmp_path}/j.db"
        options = ["--api-keys", tmp_path / "keys.jsonl", "--journal", journal]
        server = serve("--models", clinic_models, *options)
        server.http.headers["authorization"] = f"Bearer {secret}"
        return Ward(server)

    return start


def test_a_patient_has_only_their_record_questionnaire_and_messages(
    open_console, issue, guarded, clinic_visits
):
    secret = issue("Ann", "--role", "patient", "--patient", "p17")
    ward = guarded()
    ward.put(clinic_visits[0], patient_id="p17", time="2020-01-01")
    console = open_console(ward.server, "patient?id=another", name=None)
    page = console.page
    console.sign_in("vsk_wrong")
    console.sees("The API key is not known")
    console.sign_in(secret)
    expect(console.menu).to_have_text(["My record", "Questionnaire", "Messages"])
    expect(console.title).to_have_text("My record")

    console.follow("Questionnaire")
    console.choose("Pain", "Yes")
    console.press("Send my answers")
    console.sees("Your answers are recorded")
    entry = ward.history("p17")[-1]
    assert (entry["source"], entry["observations"]) == ("patient", {"nms10": 1})
    page.reload()
    console.follow("Messages")
    console.control("New message").fill("Still in pain")
    console.press("Send")
    expect(page.locator(".thread")).to_contain_text("Ann (patient)")
    assert ward.get("/v1/messages")["messages"][0]["text"] == "Still in pain"
    assert not any(secret in each.url or "another" in each.url for each in console.requests)

    console.press("Sign out")
    expect(console.control("API key or token")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_a_form_outlives_its_key_but_only_for_the_same_person(
    open_console, issue, guarded, tmp_path
):
    first, second = (issue("Dr Osei", "--role", "clinician") for _ in range(2))
    other = issue("lab", "--role", "scorer")
    ward = guarded()

    def revoke_oldest(secret):
        file = tmp_path / "keys.jsonl"
        file.write_text(file.read_text().partition("\n")[2])
        headers = {"authorization": f"Bearer {secret}"}
        eventually(lambda: ward.http.get("/v1/me", headers=headers).status_code == 401)

    console = open_console(ward.server, "score", name=None)
    console.sign_in(first)
    console.control("Age").fill("61")
    revoke_oldest(first)
    console.press("Score")
    expect(console.control("Age")).to_be_hidden()
    console.sign_in(second)
    console.sees("Scored, and not recorded")
    expect(console.control("Age")).to_have_value("61")

    revoke_oldest(second)
    console.press("Score")
    console.sign_in(other)
    expect(console.menu).to_have_text(["Score a visit", "Models"])
    expect(console.control("Age")).to_have_value("")
