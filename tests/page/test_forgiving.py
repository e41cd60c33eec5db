"""Slips, reloads and faults of the network lose nothing, and leave nothing at odds."""

import json
import re
import shlex

import numpy as np
import pytest
from playwright.sync_api import expect

from gccore.report.words.prose import command
from tests.gccore.readers.studies import CHANNELS, noise, write
from tests.page.driving import ARROW, drop, field, open_fit, press_fit, settled
from tests.page.test_design import design, read_them, shown

pytestmark = pytest.mark.slow


def saved(page, service, button):
    before = page.url
    page.get_by_role("button", name=button).click()
    expect(page).not_to_have_url(before)
    expect(page.get_by_role("button", name=button)).to_be_hidden()
    return shown(page, service)


def test_a_design_is_corrected_after_it_was_read_and_fitted(service, page):
    names = [f"sub-{n}_{task}.csv" for n in range(7) for task in ("pre", "post")]
    names[3] = "sub-10_post.csv"
    folder = write(service.folder / "slipped", {name: seed for seed, name in enumerate(names)})
    first = service.client.upload(folder)
    page.goto(f"{service.url}/#/datasets/{first['id']}")
    page.get_by_text("Correct the design").click()
    page.get_by_label("Subject of sub-10_post").fill("sub-1")
    for task in ("pre", "post"):
        page.get_by_label(f"Leave out sub-6_{task}").check()
    page.get_by_label("A new trait").fill("diagnosis")
    page.keyboard.press("Enter")
    for word in ["well"] * 3 + ["ill"] * 3:
        page.keyboard.type(word)
        page.keyboard.press("Enter")
    page.reload()
    expect(page.get_by_label("diagnosis of sub-5")).to_have_value("ill")
    found = design(saved(page, service, "Save the design"))
    assert found == {
        f"sub-{n}": (["post", "pre"], {"diagnosis": "ill" if n > 2 else "well"}) for n in range(6)
    }

    page.get_by_text("Change the read options").click()
    page.locator("[name=sampling_rate]").fill("100")
    again = saved(page, service, "Read again")
    assert (design(again), again["sampling_rate"]) == (found, 100)
    assert not [url for url in page.asked if "filename=" in url]

    expect(field(page, "compare")).to_have_value("diagnosis")
    page.get_by_label("By frequency").check()
    press_fit(page)
    settled(page)
    expect(page.locator("figure").first).to_have_attribute("data-name", "subjects")
    result = service.client.result(page.url.partition("?")[0].rpartition("/")[2])
    assert {"post − pre", "well − ill"} <= {it["contrast"] for it in result.contrasts}
    repeated = json.loads(service.gclab(*shlex.split(command(result))[1:], "--json").stdout)
    assert repeated["provenance"]["data_sha256"] == result.provenance["data_sha256"]


def test_a_renamed_subject_keeps_its_traits_and_the_next_click_lands(service, page):
    folder = write(service.folder / "renamed", {f"sub-{n}.csv": n for n in range(3)})
    (folder / "participants.tsv").write_text(
        "participant_id\tgroup\nsub-0\ta\nsub-1\tb\nsub-2\tc\n"
    )
    page.goto(f"{service.url}/#/datasets/{service.client.upload(folder)['id']}")
    page.get_by_text("Correct the design").click()
    page.get_by_label("Subject of sub-0").fill("first")
    page.get_by_label("group of sub-2").click()
    page.keyboard.press("End")
    page.keyboard.type("d")
    found = design(saved(page, service, "Save the design"))
    assert {name: it[1]["group"] for name, it in found.items()} == {
        "first": "a",
        "sub-1": "b",
        "sub-2": "cd",
    }


def test_a_later_drop_does_not_undo_a_saved_design(service, page, tmp_path):
    *files, late = sorted(write(tmp_path, {f"sub-{n}.csv": n for n in range(4)}).iterdir())
    drop(page, *files)
    read_them(page, service)
    expect(page.get_by_text("Add files")).to_be_visible()
    page.get_by_text("Correct the design").click()
    page.get_by_label("Subject of sub-0").fill("first")
    corrected = saved(page, service, "Save the design")
    expect(page.get_by_text("Add files")).to_be_hidden()
    drop(page, late)
    expect(page.get_by_role("heading", name="sub-3")).to_be_visible()
    assert not shown(page, service)["subjects"]
    page.goto(f"{service.url}/#/datasets/{corrected['id']}")
    assert "first" in design(shown(page, service))


def test_a_table_that_is_half_filled_outlasts_enter_and_a_reload(service, page, tmp_path):
    drop(page, *sorted(write(tmp_path, {f"{name}.csv": 0 for name in "abc"}).iterdir()))
    page.get_by_label("Condition of a.csv").fill("rest")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Condition of b.csv")).to_be_focused()
    page.keyboard.type("task")
    page.reload()
    expect(page.get_by_label("Condition of b.csv")).to_have_value("task")
    page.get_by_label("Remove c.csv").click()
    expect(page.get_by_label("Remove c.csv")).to_be_hidden()
    assert read_them(page, service)["labels"] == ["rest", "task"]
    expect(page.get_by_text("2 recordings", exact=True)).to_be_visible()


def test_a_proposed_window_fits_the_trials_around_the_events(service, page):
    import mne

    raw = mne.io.RawArray(noise(0, 6000).T, mne.create_info(CHANNELS, 100, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations(np.arange(20) * 3, 2, ["go"] * 20))
    page.goto(f"{service.url}/#/datasets/{service.client.upload(raw)['id']}")
    page.get_by_label("Over time").check()
    expect(field(page, "window")).to_have_value("600")
    page.locator(".picker").get_by_label("go", exact=True).check()
    expect(field(page, "window")).to_have_value("20")
    field(page, "tmax").fill("0.3")
    expect(field(page, "window")).to_have_value("15")
    press_fit(page)
    settled(page)


def test_a_result_catches_up_after_a_fault_of_the_network(service, page, frame):
    open_fit(page, service, frame)
    page.route("**/v1/jobs/**", lambda route: route.abort())
    page.get_by_role("slider", name="rate").press("End")
    page.get_by_label(f"Show {ARROW}").first.click()
    expect(page.locator("aside .problem")).to_contain_text("Trying again")
    expect(page.locator(".behind")).to_have_count(1)
    page.unroute("**/v1/jobs/**")
    expect(page.locator("aside h2")).to_have_text(ARROW)
    expect(page.locator(".controls [role=status]")).to_contain_text("rate of 0.3")
    settled(page)
    assert "fdr=0.3" in page.url and not page.locator(".behind").count()
    assert page.errors and all("ERR_FAILED" in it for it in page.errors)
    page.errors.clear()


def test_back_closes_the_panel_and_then_leaves_the_result(service, page, frame):
    page.set_viewport_size({"width": 390, "height": 800})
    open_fit(page, service, frame)
    for close in (page.go_back, page.locator("aside .close").click):
        page.get_by_label(f"Show {ARROW}").first.click()
        expect(page.locator("aside")).to_be_visible()
        close()
        expect(page.locator("aside")).to_be_hidden()
        expect(page.get_by_label(f"Show {ARROW}").first).to_be_focused()
        expect(page).not_to_have_url(re.compile("source="))
    page.go_back()
    expect(page.get_by_role("heading", name="Fits")).to_be_visible()


def test_comparing_outlasts_a_ninth_tick_a_deleted_fit_and_back(service, page, frame):
    dataset = service.client.upload(frame, name="nine")["id"]
    asked = ({"dataset_id": dataset, "name": f"try {n}", "tags": ["ab"]} for n in range(9))
    service.client.gather(jobs := service.client.submit_many(asked))
    service.client.change_job(jobs[0]["id"], tags=["abc"])
    page.get_by_label("Search fits").fill("try")
    fits = page.locator("section", has=page.get_by_label("Search fits"))
    expect(fits.get_by_text("of nine")).to_have_count(9)
    for n in range(9):
        page.get_by_label(f"Compare try {n}").click()
    expect(page.get_by_label("Compare try 8")).not_to_be_checked()
    expect(fits.get_by_role("status")).to_contain_text("8 ticked")
    page.get_by_label("Show only the tag ab", exact=True).first.click()
    expect(fits.get_by_role("link")).to_have_count(8)
    service.client.delete_job(jobs[1]["id"])
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("heading", name="7 fits side by side")).to_be_visible()
    expect(page.get_by_text("1 fit of these has been deleted.")).to_be_visible()
    assert "404" in page.errors.pop()
    page.go_back()
    expect(page.get_by_label("Search fits")).to_have_value("try")
    expect(fits.get_by_role("link")).to_have_count(7)
    questions = []
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    page.get_by_label("Delete try 2").click()
    assert questions == ["Delete the fit “try 2” of nine, with its result?"]
