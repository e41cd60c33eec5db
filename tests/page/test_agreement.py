"""The page, the report, the command and the exports say the same, of each kind of result."""

import io
import json
import re
import string

import numpy as np
import pandas as pd
import pytest

from tests.page.driving import open_fit, rows, settled

pytestmark = pytest.mark.slow
RATES = (0.3, 0.005)


def recording(seed, samples=1200):
    """a drives the others during the task, from too weakly to be found to plainly.

    With so many sizes, each rate calls more than the next. That held for every kind of result on
    each of the seeds 0 to 19.
    """
    task, names = np.arange(samples) // 150 % 2, [*string.ascii_lowercase]
    values = np.random.default_rng(seed).normal(size=(samples, len(names)))
    values[1:, 1:] += np.r_[0.6, np.geomspace(0.04, 0.5, 24)] * task[1:, None] * values[:-1, :1]
    values[1:, 1] += 0.4 * values[:-1, 0]
    values[samples // 8] = 30  # an outlier, which only one window or state has a note of
    return pd.DataFrame(values, columns=names).assign(label=np.where(task, "task", "rest"))


def study():
    return pd.concat([recording(seed, 450).assign(subject=f"s{seed}") for seed in range(8)])


KINDS = {
    "one graph": (recording(0), {"model": "auto"}),
    "windows": (recording(0), {"window": 400}),
    "states": (recording(0), {"by_label": True}),
    "states in windows": (recording(0), {"by_label": True, "window": 600}),
    "bands": (recording(0), {"by_label": True, "bands": "slow:0-0.2"}),
    "study": (study(), {"by_label": True}),
}


def pairs(table, source="From", target="To"):
    return sorted((row[source], row[target]) for row in table)


def on_the_page(page, address, windows):
    edges = []
    for window in range(windows or 1):
        page.goto("about:blank")
        page.goto(address + f"&window={window}" * bool(windows))
        settled(page)
        if not page.get_by_text("These are the strongest flows").count():
            edges += rows(page.locator(".edges table"))
    differences, notes = rows(page.locator(".differences table")), page.locator(".notes li")
    return (
        page.locator("h1").inner_text(),
        pairs(edges),
        pairs(differences),
        notes.all_inner_texts(),
    )


def in_the_report(page, html):
    page.goto("about:blank")
    page.set_content(html)
    edges, differences = (rows(page.locator(f"#{it} table")) for it in ("edges", "differences"))
    edges = [] if page.get_by_text("These are the strongest flows").count() else edges
    notes = page.locator("#notes li").all_inner_texts()
    return page.locator("h1").inner_text(), pairs(edges), pairs(differences), notes


def from_the_command(printed):
    (answer,) = re.findall(r"^Answer: (.*)\.$", printed.stderr, re.M)
    differing = re.findall(r"difference.*\nfrom .*\n((?:.+\n)+)", printed.stdout)
    differences = [tuple(line.split()[:2]) for table in differing for line in table.splitlines()]
    edges = re.findall(r"(\w) -> (\w)\b(?!arget)", printed.stdout)
    return (
        answer,
        sorted(edges),
        sorted(differences),
        re.findall("^Note: (.*)", printed.stderr, re.M),
    )


@pytest.mark.parametrize("kind", KINDS)
def test_all_give_the_same_answer_edges_differences_and_notes(service, page, kind):
    data, settings = KINDS[kind]
    job, result = open_fit(page, service, data, **{"model": "var", "max_lag": 1} | settings)
    seen = []
    for rate in RATES:

        def file(name, rate=rate):
            return service.client.file(job, name, fdr=rate).decode()

        def in_table(name):
            return pairs(
                pd.read_csv(io.StringIO(file(name))).to_dict("records"), "source", "target"
            )

        address = f"{service.url}/#/jobs/{job}?limit=99&fdr={rate}"
        answer, edges, differences, notes = on_the_page(page, address, len(result.windows or ()))
        assert in_the_report(page, file("report.html")) == (answer, edges, differences, notes)

        printed = from_the_command(service.gclab("result", job, "--fdr", rate))
        if result.windows:  # it prints the three strongest of each
            graphs = [graph for _, graph in result.at_fdr(rate).graphs()]
            expected = pairs([it for each in graphs for it in each.edges[:3]], "source", "target")
        assert printed == (answer, expected if result.windows else edges, differences, notes)

        assert in_table("edges.csv") == edges
        assert not differences or in_table("differences.csv") == differences
        stored = json.loads(file("result.json"))
        assert pairs(stored["differences"] or (), "source", "target") == differences
        assert notes == stored["notes"]
        seen.append((len(edges), len(differences)))

    (loose, strict), refit = seen, {"model": "var", "max_lag": 1, "fdr": RATES[0]} | settings
    assert loose[0] > strict[0] > 0
    if result.differences is not None:
        assert loose[1] > len(result.differences) >= strict[1]
        again = service.client.fit(data, **refit).differences
        assert pairs(again, "source", "target") == pairs(
            result.at_fdr(0.3).differences, "source", "target"
        )
