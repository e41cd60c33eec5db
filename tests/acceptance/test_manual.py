"""The README's and the manual's examples, run in order in one folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from gccore import Result
from tests.service import Service

ROOT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    *(
        f"docs/{it}.md"
        for it in (
            "examples",
            "questions",
            "textbook",
            "sources",
            "models",
            "changing",
            "studies",
            "service",
        )
    ),
]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_examples_run_and_find_what_they_say(tmp_path):
    with Service(tmp_path) as service:
        environment = service.environment | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        }
        for page in PAGES:
            shell = re.sub(r"(?m)^(make|source) .*", "", "\n".join(blocks(page, "sh")))
            for command in (
                ["bash", "-eo", "pipefail", "-c", shell],
                ["python", "-c", "\n".join(blocks(page, "python"))],
            ):
                done = subprocess.run(
                    command, cwd=tmp_path, env=environment, capture_output=True, text=True
                )
                assert done.returncode == 0, f"{page}: {done.stderr}"
    assert ("C3", "C4") in [
        (each["source"], each["target"]) for each in Result.load(tmp_path / "task").differences
    ]
    assert {it["kind"] for it in Result.load(tmp_path / "paper").differences} == {
        "conditions",
        "groups",
        "slope",
    }
    assert Result.load(tmp_path / "genes").metrics["aupr"] > 0.9
    assert "Real GDP → Employment" in (tmp_path / "economy.html").read_text()
    alpha = Result.load(tmp_path / "bands").bands[2]["edges"]
    assert ("F7", "T3") in [(edge["source"], edge["target"]) for edge in alpha]
    assert Result.load(tmp_path / "table").impulse_responses.shape == (4, 4, 13)
    figures = "ahead/forecast", "shock/what_if", "routes/paths", "causes", "levels/history"
    assert all((tmp_path / f"{it}.png").exists() for it in figures)
    assert (tmp_path / "network.png").read_bytes().startswith(b"\x89PNG")


def test_every_link_in_the_docs_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
                assert anchor in [
                    re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
                ], (page.name, anchor)
