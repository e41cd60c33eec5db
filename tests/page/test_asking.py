"""Forecasts, what-ifs, paths and root causes, from the page."""

from playwright.sync_api import expect

from tests.gccore.asking.systems import chain
from tests.page.driving import drop, open_fit, settled
from tests.service import until

NAME = "<b>x</b>"


def test_a_click_pushes_a_channel_and_a_dropped_file_is_explained(service, page, tmp_path):
    _, result = open_fit(page, service, chain(600).rename(columns={"a": NAME}))
    said, card = page.locator(".reply .said"), page.locator(".asking")
    page.locator(".spots .channel", has_text=NAME).first.click()
    expect(said).to_have_text(result.what_if(12, push={NAME: 1}).attrs["answer"])
    expect(card.locator("img")).to_be_visible()
    card.get_by_label("The amount").fill("1000")
    card.get_by_role("button", name="Show the effects").click()
    expect(card.locator(".problem")).to_contain_text("outside what was seen")
    assert "422" in page.errors.pop()

    card.get_by_label("To", exact=True).select_option("c")
    card.get_by_role("button", name="Show the paths").click()
    expect(card.locator("tbody td").first).to_have_text(f"{NAME} → b → c")
    card.get_by_role("button", name="Forecast").click()
    expect(said).to_contain_text("forecast 12 samples ahead")
    with page.expect_download() as saved:
        card.get_by_role("button", name="CSV").click()
    assert saved.value.suggested_filename == "forecast.csv"

    before = len([*service.client.datasets()])
    chain(40, 1).assign(d=2.5).rename(columns={"a": NAME}).to_csv(
        path := tmp_path / "new.csv", index=False
    )
    drop(page, path)
    expect(said).to_contain_text("d is the likeliest cause")
    settled(page)
    page.goto(f"{service.url}/#/")
    until(lambda: len([*service.client.datasets()]) == before)


def test_a_condition_is_chosen_in_the_form_or_above_and_windows_say_to_fit_again(service, page):
    data = chain(600).assign(label=["rest"] * 300 + ["task"] * 300)
    open_fit(page, service, data, by_label=True)
    page.get_by_role("button", name="Forecast").click()
    expect(page.locator(".reply .said")).to_contain_text("to row 311")
    page.get_by_label("The condition to ask of").select_option("task")
    expect(page.locator(".reply .said")).to_contain_text("to row 611")
    page.get_by_label("Condition", exact=True).select_option("rest")
    expect(page.locator(".reply .said")).to_contain_text("to row 311")
    open_fit(page, service, data, window=300)
    expect(page.locator(".asking")).to_contain_text("Fit again with mechanisms=true")
