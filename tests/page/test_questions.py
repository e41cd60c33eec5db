"""From dropped files to an answer, for each of the six questions, with the default model."""

import shlex

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks import heads
from gccore.report.words.prose import command
from tests.gccore.readers import formats
from tests.page.driving import ARROW, drop, field, press_fit, rows, settled

pytestmark = pytest.mark.slow


def answer(page):
    press_fit(page)
    settled(page)
    return page.locator(".answer").inner_text()


def result_of(page, service):
    return service.client.result(page.url.partition("?")[0].rpartition("/")[2])


@pytest.mark.parametrize("ending", [".vhdr", ".set"])
def test_one_graph_of_a_recording_that_is_several_files(page, frame, tmp_path, ending):
    write = formats.brainvision if ending == ".vhdr" else formats.eeglab_pair
    write(tmp_path / f"süß{ending}", frame.to_numpy(), ["C3", "C4", "Pz", "Fz"])
    drop(page, *tmp_path.iterdir())
    expect(page.get_by_label("One graph")).to_be_checked()
    page.get_by_text("Choose channels").click()
    for name in ("C3", "C4", "Pz"):
        page.locator(".picker").get_by_label(name).check()
    assert answer(page).startswith("C3 → C4 (lag ")
    expect(page.locator("[data-name=network] .spots .channel")).to_have_count(3)


def test_over_time(page, frame, tmp_path):
    frame.iloc[300:, 1] = np.random.default_rng(1).normal(size=300)
    frame.assign(time=np.arange(600) / 256).to_csv(tmp_path / "a.csv", index=False)
    drop(page, tmp_path / "a.csv")
    page.get_by_label("Over time").check()
    for name in ("window", "step"):
        field(page, name).fill("150")
    assert answer(page).startswith(f"{ARROW} is a direct edge in 2 of 4 windows")
    page.get_by_role("slider", name="Window").press("End")
    expect(page.get_by_text("Window: 1.76 to 2.34 s")).to_be_visible()
    expect(page.get_by_role("status")).to_contain_text("Nothing called")


def test_between_conditions_from_two_drops(service, page, frame, tmp_path):
    frame.iloc[302:, 1] -= 2 * frame.iloc[300:-2, 0].to_numpy()
    frame[:300].to_csv(service.folder / "first.csv", index=False)
    frame[300:].to_csv(service.folder / "second.csv", index=False)
    drop(page, service.folder / "first.csv")
    expect(page.get_by_label("Between conditions")).to_be_disabled()
    drop(page, service.folder / "second.csv")
    page.get_by_label("Condition of first.csv").fill("rest, awake")
    page.get_by_label("Condition of second.csv").fill("task")
    page.get_by_role("button", name="Read them").click()
    expect(page.get_by_label("Between conditions")).to_be_checked()
    said = f"{ARROW} changes sign: positive in rest, awake, negative in task"
    assert said in answer(page)
    assert len([*service.client.datasets(search="first.csv")]) == 1
    with page.expect_download() as saved:
        page.get_by_label("Download network.png").last.click()
    assert saved.value.suggested_filename == "network-state_task.png"
    repeated = service.gclab(*shlex.split(command(result_of(page, service)))[1:])
    assert said in repeated.stderr


def test_by_frequency(page, frame, tmp_path):
    frame.assign(time=np.arange(600) / 100).to_csv(tmp_path / "a.csv", index=False)
    drop(page, tmp_path / "a.csv")
    page.get_by_label("By frequency").check()
    expect(field(page, "bands")).to_have_value("eeg")
    assert answer(page).startswith(f"{ARROW} helps a forecast in ")
    page.get_by_label("Band", exact=True).select_option("alpha")
    expect(page.locator("[data-name=bands]")).to_have_count(0)
    expect(page.locator(".edges")).to_have_count(0)  # in a band, a pair is only a predictor
    page.locator(".bands").get_by_label(f"Show {ARROW}").click()
    expect(page.locator("aside [data-name=spectrum] img")).to_be_visible()
    settled(page)


def test_across_subjects_from_a_folder_whose_table_is_corrected(service, page, tmp_path):
    folder = tmp_path / "study"
    assert not service.gclab("simulate", "study", "--samples", 500, "--out", folder).returncode
    (slip := next(folder.glob("sub-03*task-rest*"))).rename(str(slip).replace("03", "30"))
    (folder / "README.txt").write_text("Not a recording.")
    drop(page, folder)
    expect(page.locator(".design tbody tr")).to_have_count(32)
    page.get_by_label("Subject of sub-30").fill("sub-03")
    page.get_by_role("button", name="Read them").click()
    expect(page.get_by_label("Across subjects")).to_be_checked()
    page.locator(".field:has([name=compare])").get_by_label("group").check()
    assert "Parietal → Frontal is stronger in task than in rest" in answer(page)
    found = rows(page.locator(".differences table"))
    assert {("Parietal", "Frontal"), ("Frontal", "Motor")} <= {
        (it["From"], it["To"]) for it in found
    }
    assert len(result_of(page, service).subjects) == 16
    page.locator(".differences").get_by_label("Show Parietal → Frontal").click()
    expect(page.locator("aside [data-name=subjects] img")).to_be_visible()
    page.get_by_label("Subject", exact=True).select_option("sub-03")
    expect(page.locator("aside")).to_contain_text("sub-03")
    settled(page)


def test_among_sources_from_the_answers_offer(service, page, tmp_path):
    series = heads.simulate(np.random.default_rng(0), 19, samples=6000, ratio=10).series
    frame = pd.DataFrame(series.values, columns=series.channels)
    frame.assign(time=np.arange(6000) / heads.RATE).to_csv(tmp_path / "a.csv", index=False)
    drop(page, tmp_path / "a.csv")
    page.get_by_label("Among sources").check()
    expect(field(page, "components")).to_have_value("auto")
    page.get_by_label("One graph").check()
    assert answer(page).endswith("set components=auto.")
    page.get_by_role("button", name="Unmix the sensors into sources").click()
    expect(page.locator("[data-name=sources] .spots .channel").first).to_be_attached(timeout=60_000)
    settled(page)
    result = result_of(page, service)
    expect(page.locator("[data-name=network] .spots .channel")).to_have_count(len(result.channels))
    assert (
        result.channels[0].startswith("IC1 (")
        and page.locator(".answer").inner_text() == result.answer
    )
