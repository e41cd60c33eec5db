"""Asking the next question of a result."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.page.driving import ARROW, open_fit, rows, settled


def test_pointing_lights_an_edge_everywhere_with_no_request(service, page, frame):
    frame.iloc[1:, 3] += 0.3 * frame.iloc[:-1, 2].to_numpy()
    open_fit(page, service, frame, model="var", fdr=0.001)
    page.asked.clear()
    lit = [page.locator(it) for it in ("tr.lit", ".edge.lit", ".cell.lit")]
    page.locator(".edges tbody tr").last.hover()
    for each in lit:
        expect(each).to_have_count(1)
    expect(lit[1]).to_have_text("$a_b^$ → é&ü")
    box = page.locator(".cells").bounding_box()
    page.locator(".cells").hover(position={"x": box["width"] / 8, "y": 3 * box["height"] / 8})
    expect(lit[1]).to_have_text(ARROW)
    page.locator(".spots .channel", has_text="é&ü").hover()
    expect(lit[0]).to_contain_text(["$a_b^$", "é&ü"])  # its edge, and its net flow
    assert not [url for url in page.asked if "/jobs/" in url]

    page.locator(".spots .channel", has_text="é&ü").click()
    expect(page.get_by_role("status")).to_contain_text("1 edge, at")
    page.get_by_label("Channel", exact=True).select_option("")
    page.get_by_label("Least strength").fill("0.3")
    expect(page.locator(".edges tbody td:first-child")).to_have_text(["=1+1"])
    page.locator(".edges tbody tr").click()
    expect(page.locator("aside [data-name=responses] img")).to_be_visible()
    page.reload()  # the address keeps the view
    expect(page.locator("aside h2")).to_have_text(ARROW)
    expect(page.get_by_label("Least strength")).to_have_value("0.3")
    page.keyboard.press("Escape")
    page.locator("[data-name=network]").get_by_role("button", name="Enlarge").click()
    assert page.locator(".large").bounding_box()["width"] == page.viewport_size["width"]
    assert not [url for url in page.asked if url.endswith("/result")]


def test_the_rate_and_the_window_change_the_table_as_they_change_the_result(service, page, frame):
    frame.iloc[202:, 3] += 0.3 * frame.iloc[200:-2, 2].to_numpy()
    frame.iloc[405:] = np.nan
    frame.iloc[-5:] = 1.0
    _, strict = open_fit(page, service, frame, model="var", window=200, max_lag=2, fdr=1e-12)
    expect(page.locator(".answer")).to_contain_text(
        f"{ARROW} is an edge by the Granger test in 2 of 2 fitted windows"
    )
    sources = page.locator(".edges tbody td:first-child")
    page.get_by_role("slider", name="Window").press("End")
    expect(page.get_by_role("status")).to_contain_text("was not fitted")
    page.get_by_role("slider", name="Window").press("ArrowLeft")
    expect(sources).to_have_text(["=1+1"])
    page.get_by_role("slider", name="rate").press("End")
    expected = [edge["source"] for edge in strict.at_fdr(0.3).windows[1]["edges"]]
    expect(sources).to_have_text(expected)
    assert len(expected) > 1
    page.locator(".edges").get_by_role("button", name="Strength").click()
    expect(sources.last).to_have_text("=1+1")


@pytest.mark.slow
def test_with_no_edge_it_says_why_and_offers_the_next_fit(service, page, frame):
    frame.iloc[:, 1] = np.random.default_rng(1).normal(size=600) + np.roll(frame.iloc[:, 0], 3)
    open_fit(page, service, frame, model="var", max_lag=1, fdr=0.01)
    expect(page.locator(".answer")).to_contain_text("No pair clearly helps a forecast at a false")
    expect(page.locator(".answer")).to_contain_text("looking back 1 sample")
    assert len(rows(page.locator(".flows table"))) == 10
    page.get_by_role("button", name="Look back").click()
    expect(page.locator(".answer")).to_contain_text(f"{ARROW} (lag 3 samples)")
    settled(page)


@pytest.mark.parametrize(
    ("labels", "said", "unsaid"),
    [
        ({"a": 294, "b": 294, "rare": 12}, "conditions 'a', 'b'. Not compared: 'rare'", "None"),
        ({"a": 588, "rare": 12}, "The conditions were not compared", "clearly differs"),
    ],
)
def test_states_that_were_not_compared_are_never_said_not_to_differ(
    service, page, frame, labels, said, unsaid
):
    data = frame.assign(label=np.repeat([*labels], [*labels.values()]))
    open_fit(page, service, data, model="var", by_label=True, fdr=0.001, epochs=2)
    expect(page.locator("main")).to_contain_text(said)
    expect(page.locator("main")).not_to_contain_text(unsaid)


def test_every_table_of_a_study_has_a_button_that_downloads_it(service, page, frame):
    dataset = service.client.upload(
        [frame[start : start + 60] for start in range(0, 600, 60)],
        labels=["rest", "task"] * 5,
        subjects=[*"aabbccddee"],
    )
    settings = {"model": "var", "max_lag": 2, "by_label": True, "bands": "slow:0-0.2"}
    service.client.wait(job := service.client.submit(dataset["id"], **settings)["id"])
    page.goto(f"{service.url}/#/jobs/{job}")
    names = ["Edges", "Predictors", "Leaders", "Scores", "All pairs", "Spectrum", "Bands"]
    names += ["Subjects", "Contrasts", "Differences", "Contrasts of leaders"]
    settled(page)
    buttons = page.get_by_role("button", name="(CSV)")
    assert buttons.all_inner_texts() == [f"{name} (CSV)" for name in names]
    with page.expect_download() as download:
        page.get_by_role("button", name="Spectrum (CSV)").click()
    spectrum = pd.read_csv(download.value.path())
    assert {*spectrum["state"]} == {"rest", "task"} and spectrum["value"].max() > 0.1


def test_the_three_findings_follow_the_answer_the_rate_and_the_filters(service, page, faint):
    _, result = open_fit(page, service, faint.assign(flat=1), max_lag=1)
    expect(page.locator(".answer")).to_have_text(result.answer)
    assert page.locator(".notes li").all_text_contents() == result.notes
    assert page.locator(".notes li:visible").count() <= 3
    titles = page.locator(".findings h2").all_inner_texts()
    assert [it for it in titles if it != "Likely edges"] == [
        "Direct edges",
        "Predictors",
        "Leaders",
    ]
    assert rows(page.locator(".leaders table"))[0].items() >= {("Channel", "x"), ("Leads", "yes")}
    expect(page.locator("[data-name=leaders] img")).to_be_visible()

    page.locator(".predictors").get_by_label("Show z → w").click()
    expect(page.locator("aside tbody tr").first).to_contain_text("a predictor")
    page.keyboard.press("Escape")
    page.locator(".leaders tbody tr").first.click()
    expect(page.get_by_role("status")).to_contain_text("1 direct edge and 1 leader, at")
    expect(page.locator(".leaders tbody tr")).to_have_count(1)
    page.get_by_label("Channel", exact=True).select_option("z")
    expect(page.locator(".predictors")).to_be_visible()
    page.get_by_role("slider", name="rate").press("Home")
    expect(page.locator(".predictors")).to_have_count(0)
    settled(page)
