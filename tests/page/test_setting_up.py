"""From files to a fit, and the lists of both."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.page.driving import ARROW, NAMES, drop, field, open_fit, press_fit, rows, settled


def test_from_a_file_to_a_report_by_keyboard(service, page, frame, tmp_path):
    frame.assign(spare=frame.iloc[::-1, 0].to_numpy()).to_csv(tmp_path / "<i>.csv", index=False)
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Token").fill(service.client.create_token("lin")["token"])
    page.keyboard.press("Enter")
    expect(page.get_by_text("No fits yet")).to_be_visible()
    page.get_by_label("Choose files").set_input_files(tmp_path / "<i>.csv")
    expect(page.locator(".traces span")).to_have_text([*NAMES, "spare"])
    page.get_by_text("Change the read options").press("Enter")
    page.locator("[name=exclude]").fill("spare")
    page.keyboard.press("Enter")
    expect(page.locator(".traces span")).to_have_text(NAMES)
    for key in ("Tab", "Tab", "Enter"):  # from the heading to the question, and then to Fit
        page.keyboard.press(key)
    expect(page.locator(".answer")).to_contain_text(f"{ARROW} (lag 2 samples) is a direct edge.")
    settled(page)
    expect(page.locator("figure img")).to_have_count(3)

    picture = page.locator("figure img").first
    before, jobs = picture.get_attribute("src"), service.sql("SELECT count(*) FROM jobs")
    page.get_by_role("slider", name="rate").press("End")
    # So loose a rate may call a false edge too. The true one must lead.
    expect(page.get_by_role("status")).to_contain_text("at a false discovery rate of 0.3.")
    first = rows(page.locator(".edges table"))[0]
    assert [first["From"], first["To"]] == NAMES[:2]
    expect(picture).not_to_have_attribute("src", before)
    with page.expect_download() as report:
        page.get_by_role("button", name="Report").press("Enter")
    assert "false discovery rate of 0.3" in report.value.path().read_text()
    assert service.sql("SELECT count(*) FROM jobs") == jobs
    expect(page.locator("main b, main i")).to_have_count(0)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator("html").evaluate("html => html.scrollWidth") <= 360


def test_a_refusal_names_its_file_or_stands_at_its_field(page, frame, tmp_path):
    np.savetxt(tmp_path / "rows.txt", frame.T)
    drop(page, tmp_path / "rows.txt")
    expect(page.get_by_role("alert")).to_contain_text("rows.txt: ")
    expect(page.get_by_role("alert")).to_contain_text(advice := "axes=channels,time")
    page.locator("[name=axes]").fill(advice)
    page.get_by_role("button", name="Try again").click()
    page.get_by_text("Other settings").click()
    field(page, "model").select_option("cmlp_s")
    expect(field(page, "neural_weight")).to_be_hidden()
    field(page, "epochs").fill("many")
    page.get_by_text("Other settings").click()
    press_fit(page)
    problem = page.locator(".field:has([name=epochs]) .problem")
    expect(problem).to_have_text("epochs: Give a whole number, not 'many'.")
    expect(problem).to_be_in_viewport()
    assert ["422" in page.errors.pop() for _ in range(2)] == [True, True]

    field(page, "epochs").fill("100000")
    press_fit(page)
    expect(page.get_by_role("status")).to_contain_text("Fitting")
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("link", name="fit it again").click()
    expect(field(page, "epochs")).to_have_value("100000")
    with page.expect_popup() as manual:
        page.get_by_role("link", name="Manual").click()
    manual.value.get_by_role("link", name="API", exact=True).click()
    expect(manual.value.get_by_text("POST /v1/jobs", exact=True)).to_be_visible()


def test_change_the_settings_loads_that_fits_own_and_they_fit_again(service, page, frame):
    settings = {
        "model": "var",
        "bands": "slow:0.05-0.2",
        "forbid": "é&ü->*",
        "channels": NAMES[::-1],
    }
    job, _ = open_fit(page, service, frame, **settings)
    page.get_by_role("link", name="Change the settings").click()
    expect(page.get_by_label("By frequency")).to_be_checked()
    expect(page.locator(".picker :checked")).to_have_count(4)
    press_fit(page)
    settled(page)
    again = page.url.rpartition("/")[2]
    assert (
        again != job
        and service.client.job(again)["settings"] == service.client.job(job)["settings"]
    )


def test_reading_again_keeps_the_settings_and_is_private(service, page, frame, tmp_path):
    with pd.ExcelWriter(tmp_path / "kept.xlsx") as workbook:
        frame.to_excel(workbook, sheet_name="open", index=False)
        frame[:500].to_excel(workbook, sheet_name="patients", index=False)
    drop(page, tmp_path / "kept.xlsx")
    page.locator("[name=sheet]").fill("open")
    page.get_by_role("button", name="Try again").click()
    with page.expect_response(lambda reply: reply.request.method == "PATCH"):
        page.get_by_label("Share with the lab").check()
    assert "422" in page.errors.pop()

    page.route("**/v1/datasets/*", lambda route: route.fulfill(status=503, json={"detail": "No."}))
    page.get_by_label("Share with the lab").click()
    expect(page.get_by_role("alert")).to_have_text("No.")
    expect(page.get_by_label("Share with the lab")).to_be_checked()
    assert "503" in page.errors.pop()
    page.unroute("**/v1/datasets/*")

    page.get_by_label("Over time").check()
    field(page, "window").fill("123")
    page.get_by_text("Change the read options").click()
    page.locator("[name=sheet]").fill("patients")
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_text("4 channels, 500 samples")).to_be_visible()
    with service.as_user("colleague") as colleague:
        seen = colleague.get("/v1/datasets?search=kept.xlsx").json()["items"]
    assert [it["options"] for it in seen] == [{"sheet": "open"}]
    expect(page.get_by_text("it is not shared until you share it")).to_be_visible()
    expect(field(page, "window")).to_have_value("123")
    service.client.delete_dataset(seen[0]["id"])


@pytest.mark.slow
def test_fits_are_named_tagged_searched_compared_and_deleted_from_the_list(service, page, frame):
    dataset = service.client.upload(frame)["id"]
    for name, lag in (("listed one", 1), ("listed two", 2)):
        service.client.wait(
            service.client.submit(dataset, name=name, model="var", max_lag=lag)["id"]
        )
    page.get_by_label("Rename listed two").click()
    page.get_by_label("Name", exact=True).fill("listed <b>2")
    page.get_by_label("Tags, with").fill("pilot, kept")
    page.get_by_role("button", name="Save").click()
    fits = page.locator("section", has=page.get_by_label("Search fits"))
    fits.get_by_role("button", name="pilot").click()
    expect(fits.get_by_role("link")).to_have_text(["listed <b>2"])
    page.get_by_label("Show all, and not only the tag pilot").click()
    page.get_by_label("Search fits").fill("LISTED")
    for name in ("listed one", "listed <b>2"):
        page.get_by_label(f"Compare {name}").check()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("figure img")).to_have_count(2)
    (row,) = rows(page.locator("table"))
    assert row["source"] == "=1+1" and row["2. listed <b>2"] == "called (q < 0.001)"
    assert row["1. listed one"].startswith("not called (q = ")
    page.go_back()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Delete listed one").click()
    expect(page.get_by_role("link", name="listed one")).to_have_count(0)
    assert [job["name"] for job in service.client.jobs(search="listed")] == ["listed <b>2"]
