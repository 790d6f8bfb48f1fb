"""`format_1/` is a journal of simulated patients as format 1 wrote it. Never write it anew."""

import json
import shutil
from pathlib import Path

import pytest
from tests.journals import STORES, Ward, path
from tests.servers import redis_server

from visitscore_service.journal.errors import UnreadableRecordError
from visitscore_service.journal.records import FORMAT, decode

FROZEN = Path(__file__).parent / "format_1"


@pytest.fixture(params=STORES)
def frozen_url(request, program, tmp_path):
    if request.param == "sqlite":
        yield f"sqlite:///{shutil.copy(FROZEN / 'simulated.db', tmp_path)}"
        return
    # A snapshot is also a valid start of an append-only file.
    shutil.copy(FROZEN / "simulated.rdb", tmp_path / "appendonly.aof")
    with redis_server(program, tmp_path) as redis:
        yield redis.url


def test_a_journal_of_format_1_still_opens(serve, clinic_models, frozen_url):
    ward = Ward(serve("--models", clinic_models, "--journal", frozen_url))
    for patient, held in json.loads((FROZEN / "expected.json").read_bytes()).items():
        for visit, expected in zip(ward.history(patient), held["visits"], strict=True):
            assert {name: visit[name] for name in expected} == expected
        assert ward.get(f"{path(patient)}/messages")["messages"] == held["messages"]
    assert ward.get("/v1/cases", status="expert")["total"] == 1
    assert ward.get("/v1/visits", day="2027-01-02", zone="UTC")["total"] == 4
    visit = {"patient_id": "ward001", "visit_id": "V02", "observations": {"age": 60}}
    ward.put(visit)
    assert ward.history("ward001")[1]["observations"] == {"age": 60, "sodium": 141}
    assert ward.similar(visit)["similar"][0]["visit"]["patient_id"] == "ward002"


@pytest.mark.parametrize(
    ("body", "cause"),
    [(b'{"type": "scan", "format": %d}' % (FORMAT + 1), "upgrade"), (b'{"type": "vis', "damaged")],
)
def test_a_record_that_cannot_be_read_says_why(body, cause):
    with pytest.raises(UnreadableRecordError, match=cause):
        decode(body)
