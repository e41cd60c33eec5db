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


TITLES = {
    "Edges": "edges",
    "Direct edges": "edges",
    "Likely edges": "likely",
    "Predictors": "predictors",
    "Predictors by band": "bands",
    "Leaders": "leaders",
    "Net flows that differ": "leader_contrasts",
}


def tables_in(page):
    return {kind: rows(page.locator(f".{kind} table")) for kind in TITLES.values()}


def on_the_page(page, address, windows):
    """Its opening, and the tables of each window."""
    tables = []
    for window in range(windows or 1):
        page.goto("about:blank")
        page.goto(address + f"&window={window}" * bool(windows))
        settled(page)
        tables.append(tables_in(page))
    differences, notes = rows(page.locator(".differences table")), page.locator(".notes li")
    answer = page.locator(".answer").inner_text()
    return (answer, pairs(differences), notes.all_text_contents()), tables


def in_the_report(page, html):
    page.goto("about:blank")
    page.set_content(html)
    differences, notes = rows(page.locator("#differences table")), page.locator("#notes li")
    answer = page.locator("#answer").inner_text()
    return (answer, pairs(differences), notes.all_text_contents()), tables_in(page)


def from_the_command(printed):
    """Its opening, and the rows of its tables, with their cells run together."""
    (answer,) = re.findall(r"^Answer: (.*)$", printed.stderr, re.M)
    differing = re.findall(r"difference.*\nfrom .*\n((?:.+\n)+)", printed.stdout)
    differences = [tuple(line.split()[:2]) for table in differing for line in table.splitlines()]
    tables = {kind: [] for kind in TITLES.values()}
    for block in printed.stdout.split("\n\n"):
        title, *lines = block.strip().splitlines()
        if kind := TITLES.get(title.partition(" over all")[0]):
            _, *cells = (line for line in lines if "  " in line)
            tables[kind] += [" ".join(it.replace(" -> ", " ").split()) for it in cells]
    return (answer, sorted(differences), re.findall("^Note: (.*)", printed.stderr, re.M)), tables


def run_together(tables):
    return {
        kind: [" ".join(filter(None, row.values())) for row in table]
        for kind, table in tables.items()
    }


@pytest.mark.parametrize("kind", KINDS)
def test_all_give_the_same_answer_findings_differences_and_notes(service, page, kind):
    data, settings = KINDS[kind]
    job, result = open_fit(page, service, data, **{"model": "var", "max_lag": 1} | settings)
    seen = []
    for rate in RATES:

        def file(name, rate=rate):
            return service.client.file(job, name, fdr=rate).decode()

        def in_file(name):
            """Without the rows of single subjects."""
            table = pd.read_csv(io.StringIO(file(name)))
            return (table[table["subject"].isna()] if "subject" in table else table).to_dict(
                "records"
            )

        address = f"{service.url}/#/jobs/{job}?limit=999&fdr={rate}"
        opening, windows = on_the_page(page, address, len(result.windows or ()))
        report_opening, tables = in_the_report(page, file("report.html"))
        assert report_opening == opening
        printed = from_the_command(service.gclab("result", job, "--fdr", rate, "--all"))
        assert printed == (opening, run_together(tables))

        def on_page(*kinds, windows=windows):
            return pairs(row for window in windows for kind in kinds for row in window[kind])

        if result.windows:  # the report has a row for each pair, with how many windows call it
            for each in ("edges", "predictors"):
                times = [row for row in tables[each] for _ in range(int(row["Windows"].split()[0]))]
                assert pairs(times) == on_page(each)
        else:
            assert windows == [tables]

        _, differences, notes = opening
        assert pairs(in_file("edges.csv"), "source", "target") == on_page("edges")
        predictors = pairs(in_file("predictors.csv"), "source", "target")
        assert predictors == on_page("predictors", "bands")
        shown = [row for window in windows for row in window["leaders"]]
        leaders = {row["Channel"] for row in shown if row["Leads"] == "yes"}
        assert {it["channel"] for it in in_file("leaders.csv") if it["called"]} <= leaders
        assert "a" in leaders
        if differences:
            assert pairs(in_file("differences.csv"), "source", "target") == differences
        stored = json.loads(file("result.json"))
        assert pairs(stored["differences"] or (), "source", "target") == differences
        assert (stored["answer"], stored["notes"]) == (opening[0], notes)
        seen.append((len(on_page("edges")), len(differences)))

    (loose, strict), refit = seen, {"model": "var", "max_lag": 1, "fdr": RATES[0]} | settings
    assert loose[0] > strict[0] > 0
    if result.differences is not None:
        assert loose[1] > len(result.differences) >= strict[1]
        again = service.client.fit(data, **refit).differences
        assert pairs(again, "source", "target") == pairs(
            result.at_fdr(0.3).differences, "source", "target"
        )
