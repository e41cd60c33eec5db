"""The page, in a real browser."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
NAMES = ["=1+1", "<b>x</b>", "$a_b^$", "é&ü"]
expect.set_options(timeout=60_000)


@pytest.fixture
def page(service):
    """It fails the test on a console error that was not expected, or a request to another host."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.errors, asked = [], []
        page.on("console", lambda said: said.type == "error" and page.errors.append(said.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: asked.append(request.url.removeprefix("blob:")))
        yield page
        assert not page.errors
        assert all(url.startswith(service.url) for url in asked)


@pytest.fixture
def frame():
    values = np.random.default_rng(0).normal(size=(600, 4))
    values[2:, 1] += values[:-2, 0]
    return pd.DataFrame(values, columns=NAMES)


def drawn(page, count):
    expect(page.locator("figure[aria-busy=false] img:visible")).to_have_count(count)


def test_from_a_file_to_a_report_by_keyboard(service, page, frame, tmp_path):
    frame.assign(spare=frame.iloc[::-1, 0].to_numpy()).to_csv(tmp_path / "<i>.csv", index=False)
    page.goto(service.url)
    page.get_by_label("Token").fill(service.client.create_token("lin")["token"])
    page.keyboard.press("Enter")
    expect(page.get_by_text("No fits yet")).to_be_visible()
    page.get_by_label("Choose files").set_input_files(tmp_path / "<i>.csv")
    expect(page.locator(".traces span")).to_have_text([*NAMES, "spare"])
    page.get_by_text("Change the read options").press("Enter")
    page.locator("[name=exclude]").fill("spare")
    page.keyboard.press("Enter")
    expect(page.locator(".traces span")).to_have_text(NAMES)
    page.keyboard.press("Tab")  # from the heading, the first stop is Fit
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("=1+1 → <b>x</b>, lag 2, q = ")
    drawn(page, 2)

    rows, picture = page.locator(".edges tbody tr"), page.locator("figure img").first
    expect(rows).to_have_count(1)
    before, jobs = picture.get_attribute("src"), service.sql("SELECT count(*) FROM jobs")
    page.get_by_role("slider", name="rate").press("End")
    expect(page.get_by_role("status")).to_have_text("1 edge at a false discovery rate of 0.3.")
    expect(picture).not_to_have_attribute("src", before)
    with page.expect_download() as report:
        page.get_by_role("button", name="Report").press("Enter")
    assert "false discovery rate of 0.3" in report.value.path().read_text()
    assert service.sql("SELECT count(*) FROM jobs") == jobs
    expect(page.locator("main b, main i")).to_have_count(0)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator("html").evaluate("html => html.scrollWidth") <= 360


def test_the_rate_and_the_window_change_the_table_as_they_change_the_result(service, page, frame):
    frame.iloc[302:, 3] += 0.3 * frame.iloc[300:-2, 2].to_numpy()
    job = service.client.submit(
        service.client.upload(frame)["id"], model="var", window=300, max_lag=2, fdr=1e-12
    )["id"]
    strict = service.client.wait(job)
    page.goto(service.link)
    expect(page.get_by_role("heading", name="Fits")).to_be_visible()
    assert service.token not in page.url
    page.goto(f"{service.url}/#/jobs/{job}")
    expect(page.locator("h1")).to_have_text("=1+1 → <b>x</b>, in 2 of 2 windows")
    sources = page.locator(".edges tbody td:first-child")
    page.get_by_role("slider", name="Window").press("End")
    expect(sources).to_have_text(["=1+1"])
    page.get_by_role("slider", name="rate").press("End")
    expect(sources).to_have_text(
        [edge["source"] for edge in strict.at_fdr(0.3).windows[1]["edges"]]
    )
    assert sources.count() > 1
    page.locator(".edges").get_by_role("button", name="Score").click()
    expect(sources.last).to_have_text("=1+1")
    page.get_by_label("in the figures").first.click()
    drawn(page, 3)


def test_a_refused_file_and_a_fit_that_cannot_start_say_what_to_do(service, page, frame, tmp_path):
    np.savetxt(tmp_path / "rows.txt", frame.T)
    page.goto(service.link)
    page.get_by_label("Choose files").set_input_files(tmp_path / "rows.txt")
    expect(page.get_by_role("alert")).to_contain_text("axes=channels,time")
    assert "422" in page.errors.pop()
    page.locator("[name=axes]").fill("channels,time")
    page.get_by_role("button", name="Try again").click()
    page.get_by_text("Other settings").click()
    page.locator("[name=model]").select_option("cmlp_s")
    expect(page.locator("[name=neural_weight]")).to_be_hidden()
    page.locator("[name=epochs]").fill("100000")
    page.get_by_role("button", name="Fit", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Fitting")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("link", name="fit it again")).to_be_visible()
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("POST /v1/jobs", exact=True)).to_be_visible()


def test_several_files_with_labels_give_states_side_by_side(service, page, frame, tmp_path):
    frame[:300].to_csv(tmp_path / "a.csv", index=False)
    frame[300:].to_csv(tmp_path / "b.csv", index=False)
    page.goto(service.link)
    page.get_by_label("Choose files").set_input_files([tmp_path / "a.csv", tmp_path / "b.csv"])
    page.get_by_label("a.csv").fill("rest")
    page.get_by_label("b.csv").fill("task")
    page.get_by_role("button", name="Read them").click()
    expect(page.get_by_text("Labels: rest, task.")).to_be_visible()
    page.get_by_text("Other settings").click()
    page.locator("[name=model]").select_option("var")
    page.locator("[name=by_label]").select_option("true")
    page.get_by_role("button", name="Fit", exact=True).click()
    expect(page.locator("h1")).to_have_text("=1+1 → <b>x</b>, in 2 of 2 states")
    drawn(page, 4)
    page.get_by_role("slider", name="rate").press("End")
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("rate of 0.3")
    page.get_by_role("link", name="Change the settings").click()
    expect(page.locator("[name=model]")).to_have_value("var")


def test_states_that_were_not_compared_are_named_and_never_said_not_to_differ(service, page, frame):
    page.goto(service.link)
    card = page.locator("section", has_text="Edges that differ")
    for labels, expected in (
        (
            {"a": 294, "b": 294, "rare": 12},
            "Not compared: rare. The notes say why.None between a, b",
        ),
        ({"a": 588, "rare": 12}, "The states were not compared"),
    ):
        data = frame.assign(label=np.repeat([*labels], [*labels.values()]))
        dataset = service.client.upload(data)["id"]
        job = service.client.submit(dataset, model="var", by_label=True, fdr=0.001, epochs=2)["id"]
        service.client.wait(job)
        page.goto(f"{service.url}/#/jobs/{job}")
        expect(card).to_contain_text(expected)
    expect(card).not_to_contain_text("None")
