"""The README's and the manual's examples, run in order in one folder."""

import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from urllib.parse import urldefrag, urljoin

import httpx
import pytest
from bs4 import BeautifulSoup

from gccore import Result
from tests.acceptance import reference
from tests.service import Service

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# The examples of these change the machine or the code, and have tests of their own.
PAGES = [it for it in MANUAL if it.stem not in ("operations", "extending")]
MOST_WORDS = 28_000
# The result whose numbers each guide's sentence for a paper quotes.
SENTENCES = {
    "eeg": "whole",
    "fmri": "regions",
    "economics": "growth",
    "genes": "genes",
    "machines": "plant",
}


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S)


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
    for guide, folder in SENTENCES.items():
        (sentence,) = re.findall(r"(?m)^> (.*)", (ROOT / f"docs/guides/{guide}.md").read_text())
        report = (tmp_path / folder / "report.html").read_text()
        assert not [it for it in re.findall(r"\d+\.\d+", sentence) if it not in report], guide
    assert "Real GDP → Employment" in (tmp_path / "growth/report.html").read_text()
    alpha = Result.load(tmp_path / "bands").bands[2]["edges"]
    assert ("F7", "T3") in [(edge["source"], edge["target"]) for edge in alpha]
    assert Result.load(tmp_path / "table").impulse_responses.shape == (4, 4, 13)
    figures = "ahead/forecast", "shock/what_if", "routes/paths", "causes", "table/impulses"
    assert all((tmp_path / f"{it}.png").exists() for it in figures)
    assert (tmp_path / "network.png").read_bytes().startswith(b"\x89PNG")


def test_every_link_leads_somewhere_in_the_manual_that_the_service_shows(service):
    @cache
    def page_at(url):
        reply = httpx.get(url, follow_redirects=True)
        assert reply.is_success, url
        return BeautifulSoup(reply.text, "html.parser") if url.endswith(".md") else None

    top = f"{service.url}/manual/"
    scripts = "".join(it.read_text() for it in (ROOT / "api/gclab_api/page").glob("*.js"))
    links = [f"{top}docs/{it}" for it in re.findall(r'"([\w/-]+\.md[#\w-]*)"', scripts)]
    assert len(links) > 10
    for path in [*MANUAL, ROOT / "CHANGELOG.md"]:
        found = page_at(url := top + path.relative_to(ROOT).as_posix()).select("main a, main img")
        links += [urljoin(url, it.get("href") or it["src"]) for it in found]
    for url, anchor in map(urldefrag, links):
        assert url.startswith(top)
        page = page_at(url)
        assert not anchor or page.find(id=anchor), (url, anchor)
    assert httpx.get(f"{top}docs/%2e%2e/%2e%2e/manual.py").status_code == 404


def test_the_reference_is_that_of_the_code():
    assert reference.PAGE.read_text() == reference.text(), reference.__doc__


def test_the_manual_can_be_read_once():
    assert sum(len(it.read_text().split()) for it in MANUAL) < MOST_WORDS
