"""The page by keyboard alone, under axe's rules, and in Firefox."""

import shutil

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from gccore.evaluation import simulate
from tests.gccore.readers.studies import write
from tests.page.driving import ARROW, drop, open_fit, press_fit, settled

pytestmark = pytest.mark.slow


def tab_to(page, wanted, most):
    for _ in range(most):
        page.keyboard.press("Tab")
        if wanted.evaluate("it => it === document.activeElement"):
            return
    pytest.fail(f"It is over {most} Tabs away.")


def test_from_a_file_of_60_channels_to_an_edges_details_by_keyboard_alone(page, tmp_path):
    series = simulate.var(1000, 60)[0]
    pd.DataFrame(series.values, columns=series.channels).to_csv(tmp_path / "a.csv", index=False)
    tab_to(page, page.get_by_label("Choose files"), 1)
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files(tmp_path / "a.csv")
    expect(page.get_by_role("heading", name="a.csv")).to_be_focused()
    expect(page.locator(".traces")).to_be_visible()
    tab_to(page, page.get_by_role("button", name="Fit", exact=True), 2)
    page.keyboard.press("Enter")
    settled(page)
    tab_to(page, page.get_by_role("button", name="Skip to the findings"), 1)
    page.keyboard.press("Enter")
    first = page.locator(".edges tbody button").first
    expect(first).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("aside")).to_be_focused()
    expect(page.locator("aside h2")).to_have_text(first.get_attribute("aria-label")[5:])
    page.keyboard.press("Escape")
    expect(first).to_be_focused()
    page.locator("h1").focus()
    tab_to(page, first, 40)  # with no skipping, the arrows are passed over


def faults(page):
    found = Axe().run(page).response["violations"]
    serious = (it for it in found if it["impact"] in ("serious", "critical"))
    return [(it["id"], [node["html"][:150] for node in it["nodes"][:3]]) for it in serious]


@pytest.mark.parametrize("width", [1280, 390])
def test_axe_finds_no_serious_fault_in_any_view(service, page, frame, tmp_path, width):
    found = {}

    def check(view, shows):
        expect(shows.first).to_be_visible()
        found[view] = faults(page)

    page.set_viewport_size({"width": width, "height": 800})
    files = {f"sub-{n}_{task}.csv": 2 * n + (task == "b") for n in range(6) for task in "ab"}
    table = "participant_id\tgroup\n" + "".join(f"sub-{n}\t{'xy'[n % 2]}\n" for n in range(6))
    drop(page, write(tmp_path / "study", files | {"participants.tsv": table}))
    check("files", page.locator(".design"))
    page.get_by_role("button", name="Read them").click()
    expect(page.locator(".traces")).to_be_visible()
    page.locator("details").evaluate_all("all => all.forEach((it) => (it.open = true))")
    check("dataset", page.locator(".design"))
    press_fit(page)
    settled(page)
    check("study", page.locator("figure img"))
    open_fit(page, service, frame, window=200)
    check("windows", page.locator("figure img"))
    first, second = (open_fit(page, service, frame, name="a", tags=["b"])[0] for _ in range(2))
    page.get_by_role("button", name="Forecast").click()
    check("reply", page.locator(".reply img"))
    page.get_by_label(f"Show {ARROW}").first.click()
    check("edge", page.locator("aside img"))
    slow = service.client.submit(
        service.client.job(first)["dataset_id"], model="cmlp", epochs=10**5
    )
    for view, address, shows in [
        ("job", f"#/jobs/{slow['id']}", "progress"),
        ("comparison", f"#/compare?job={first}&job={second}", "table"),
        ("manual", "manual/docs/data.md", "table"),
        ("API", "docs", "table"),
        ("lists", "#/", ".tag:visible"),
    ]:
        page.goto(f"{service.url}/{address}")
        check(view, page.locator(shows))
    service.client.cancel(slow["id"])
    page.get_by_role("button", name="Rename a").first.click()
    check("renaming", page.locator("dialog"))
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Sign out").click()
    check("signing in", page.get_by_label("Token"))
    assert not {view: its for view, its in found.items() if its}


@pytest.mark.skipif(
    not all(map(shutil.which, ("firefox-esr", "geckodriver"))),
    reason="needs Firefox and its driver",
)
def test_the_main_path_in_firefox(service, frame, tmp_path):
    from selenium import webdriver

    frame.iloc[302:, 1] = np.random.default_rng(1).normal(size=298) + frame.iloc[300:-2, 0].values
    for name, half in {"a.csv": frame[:300], "b.csv": frame[300:]}.items():
        half.to_csv(tmp_path / name, index=False)
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("--headless")
    with webdriver.Firefox(
        options, webdriver.FirefoxService(shutil.which("geckodriver"))
    ) as firefox:

        def find(selector):
            return firefox.find_element("css selector", selector)

        firefox.implicitly_wait(60)
        firefox.get(service.link)
        find("[type=file]").send_keys(f"{tmp_path / 'a.csv'}\n{tmp_path / 'b.csv'}")
        for name in ("a.csv", "b.csv"):
            find(f"[aria-label='Subject of {name}']").send_keys("me\n")
        firefox.refresh()
        assert find("[aria-label='Subject of b.csv']").get_property("value") == "me"
        find("form:has(.design) .main").click()
        find("form:has(.questions) .main").click()
        assert find(".answer").text.startswith(f"{ARROW} (lag 2 samples) is a direct edge.")
        assert find("[data-name=network] img").size["width"] > 200
        find(".edges tbody button").click()
        assert find("aside h2").text == ARROW and find("aside [data-name=responses] img")
        firefox.back()
        assert find("aside[hidden]") and find(".answer").is_displayed()
