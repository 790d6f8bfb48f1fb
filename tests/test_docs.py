import json
import os
import re
import runpy
import sys
from pathlib import Path

import pytest

from tests.servers import Process, free_port

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")]


def test_the_reference_is_what_the_code_says():
    written = runpy.run_path(ROOT / "docs" / "write_reference.py")
    assert written["PAGE"].read_text() == written["reference"](), "run `make format`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_tutorial_works_word_for_word(tmp_path, program):
    program("curl")
    steps = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
    script = "".join(steps).replace("8000", str(free_port()))
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with Process(["bash", "-ec", script], tmp_path, None, path) as shell:
        assert shell.process.wait(600) == 0, shell.log
    answer, _ = json.JSONDecoder().raw_decode(shell.log[shell.log.index('{"patient_id"') :])
    assert (answer["cure"]["status"], answer["cluster"]["status"]) == (
        "scored",
        "insufficient_data",
    )
    assert "rolled back from version 2 to 1" in shell.log
