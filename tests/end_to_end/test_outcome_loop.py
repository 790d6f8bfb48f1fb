from datetime import date

from tests.journals import Ward, ok
from tests.servers import eventually

from visitscore_trainer.simulation.journal import fill_journal


def test_recorded_outcomes_train_the_next_champion(site, serve, tmp_path):
    site.release(only=None)
    site.run("export", tmp_path / "models")
    server = serve("--models", tmp_path / "models", "--journal", f"sqlite:///{tmp_path}/journal.db")
    ward = Ward(server)

    def cure():
        return next(model for model in ward.get("/v1/models")["models"] if model["kind"] == "cure")

    fill_journal(server.port, date(2027, 1, 2), patients=20)
    before, rows = cure(), ward.export()
    assert ward.get("/v1/visits", day="2027-01-02")["total"] == 12
    ward.case({"patient_id": "ward001", "visit_id": "V01"}, advice="A user's edit")
    cases = ward.get("/v1/cases"), ward.get("/v1/messages")
    fill_journal(server.port, date(2027, 1, 2), patients=20)
    assert (ward.export(), ward.get("/v1/cases"), ward.get("/v1/messages")) == (rows, *cases)

    (site.folder / "journal.csv").write_bytes(server.http.get("/v1/outcomes/export").content)
    site.edit_study('time = "date"', 'time = "date"\nappend = ["journal.csv"]')
    site.release()
    site.run("export", tmp_path / "models")
    after = eventually(lambda: cure()["version"] == "2" and cure())
    added = after["population"]["visits"] - before["population"]["visits"]
    assert added == sum(bool(row["remitted"]) for row in rows) > 0
    history = ok(server.http.get("/v1/patients/ward001"))["visits"]
    assert {visit["cure"]["model"]["version"] for visit in history} == {"2"}
    assert [m["model"]["version"] for m in ward.get("/v1/outcomes/metrics")["models"]] == ["1"]
