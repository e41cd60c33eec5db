"""The study that is read is the one that the page shows."""

import html
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from gclab import Client
from tests.gccore.readers.studies import (
    CHANNELS,
    bids_study,
    check_bids_study,
    noise,
    split_fif,
    write,
)
from tests.page.driving import drop, field, press_fit, settled
from tests.service import until

TABLE = "participant_id\tGroup\tage\n" + "".join(
    f"sub-{n}\t{'control' if n < 4 else 'patient'}\t{20 + n}\n" for n in range(9)
)


def shown(page, service):
    expect(page.get_by_role("heading", name="How it was read")).to_be_visible()
    return service.http.get(f"/v1/{page.url.partition('#/')[2].partition('?')[0]}").json()


def read_them(page, service):
    page.get_by_role("button", name="Read them").click()
    return shown(page, service)


def design(dataset):
    return {it["name"]: (it["labels"], it["traits"]) for it in dataset["subjects"]}


def in_subfolders(folder, count=8):
    names = (f"{'controls' if 2 * n < count else 'patients'}/sub-{n}.csv" for n in range(count))
    return write(folder, {name: seed for seed, name in enumerate(names)})


def test_a_corrected_group_holds_where_the_groups_are_subfolders(service, page, tmp_path):
    drop(page, in_subfolders(tmp_path / "study", 4))
    page.get_by_label("Group of controls/sub-1").fill("patients")
    found = design(read_them(page, service))
    assert found["sub-0"] == (["controls"], {"group": "controls"})
    assert found["sub-1"] == found["sub-2"] == (["patients"], {"group": "patients"})


@pytest.mark.slow
def test_a_corrected_subject_has_its_own_traits(service, page, tmp_path):
    names = [f"{'ab'[n // 2]}/sub-{n}_{task}.csv" for n in range(4) for task in ("pre", "post")]
    files = {name: seed for seed, name in enumerate(names)}
    drop(page, write(tmp_path / "study", files | {"participants.tsv": TABLE}))
    for task in ("pre", "post"):
        page.get_by_label(f"Subject of a/sub-1_{task}").fill("sub-8")
    page.get_by_label("Group of b/sub-2_pre").fill("patient")
    page.keyboard.press("Tab")
    dataset = read_them(page, service)
    assert {name: traits for name, (_, traits) in design(dataset).items()} == {
        "sub-0": {"Group": "control", "age": "20"},
        "sub-8": {"Group": "patient", "age": "28"},
        "sub-2": {"Group": "patient", "age": "22"},
        "sub-3": {"Group": "control", "age": "23"},
    }


@pytest.mark.slow
def test_the_table_shows_each_subjects_one_group(service, page, tmp_path):
    files = {f"sub-{n}_{task}.csv": n for n in (0, 1) for task in ("pre", "post")}
    drop(page, write(tmp_path / "study", files | {"participants.tsv": TABLE}))
    page.get_by_label("Subject of sub-1_pre").fill("sub-8")
    page.get_by_label("Group of sub-0_pre").fill("other")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Group of sub-1_pre")).to_have_value("patient")
    expect(page.get_by_label("Group of sub-0_post")).to_have_value("other")
    page.get_by_label("Group of sub-0_post").fill("third")
    page.get_by_role("button", name="Read them").click()
    expect(page.get_by_text("'sub-0' is in two groups")).to_be_visible()


def test_a_second_file_of_one_name_is_added_and_a_named_dataset_kept(service, page, tmp_path):
    write(tmp_path, {"a/run.csv": noise(0), "b/run.csv": noise(0)[::-1]})  # of one size
    drop(page, tmp_path / "a/run.csv")
    named = service.client.change_dataset(shown(page, service)["id"], name="My pilot")
    drop(page, tmp_path / "b/run.csv")
    page.get_by_label("Condition of run.csv", exact=True).fill("rest")
    drop(page, tmp_path / "a/run.csv")  # the same one again is not a third
    expect(page.get_by_label("Condition of run.csv (2)")).to_have_value("")
    page.get_by_label("Condition of run.csv (2)").fill("task")
    dataset = read_them(page, service)
    assert (dataset["n_samples"], dataset["labels"]) == (200, ["rest", "task"])
    assert service.http.get(f"/v1/datasets/{named['id']}").is_success


@pytest.mark.slow
def test_adding_a_file_keeps_a_dataset_only_if_the_user_has_used_it(service, page, tmp_path):
    first, *others = sorted(write(tmp_path, {f"added{n}.csv": n for n in range(4)}).iterdir())
    uses = [
        lambda dataset: service.client.change_dataset(dataset, name="Mine"),
        lambda dataset: service.client.submit(dataset, model="var", max_lag=1),
        lambda dataset: None,
    ]
    drop(page, first)
    dataset, kept = shown(page, service), []
    for use, file in zip(uses, others, strict=True):
        use(earlier := dataset["id"])
        drop(page, file)
        dataset = read_them(page, service)
        kept.append(service.http.get(f"/v1/datasets/{earlier}").is_success)
    assert kept == [True, True, False]


def test_changing_the_question_keeps_the_chosen_events(service, page):
    import mne

    raw = mne.io.RawArray(noise(0, 900).T, mne.create_info(CHANNELS, 100, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations([0, 3, 6], 3, ["go", "stop", "wait"]))
    page.goto(f"{service.url}/#/datasets/{service.client.upload(raw)['id']}")
    page.get_by_label("Between conditions").check()
    page.locator(".picker").get_by_label("wait").uncheck()
    field(page, "tmax").fill("2")
    for question in ("By frequency", "Between conditions", "One graph"):
        page.get_by_label(question).check()
        assert field(page, "events").input_value() == "go,stop"
        expect(field(page, "events")).to_be_visible()
    with page.expect_response(lambda reply: reply.request.method == "POST") as submitted:
        press_fit(page)
    service.client.cancel((job := submitted.value.json())["id"])
    assert (job["settings"]["events"], job["settings"]["tmax"]) == (["go", "stop"], 2)
    assert not job["settings"].get("by_label")


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["subfolders", "table", "own labels"])
def test_the_reports_command_gives_the_same_numbers(service, page, layout):
    folder = service.folder / f"repeated {layout}"
    if layout == "table":
        files = {f"sub-{n}_{task}.csv": 2 * n + (task == "b") for n in range(8) for task in "ab"}
        write(folder, files | {"participants.tsv": TABLE})
    else:
        in_subfolders(folder)
    for seed, path in enumerate(sorted(folder.rglob("*.csv")) * (layout == "own labels")):
        noise(seed, 200).assign(condition=np.repeat([*"ab"], 100)).to_csv(path, index=False)
    drop(page, folder)
    page.get_by_label(re.compile("Remove .*sub-7")).first.click()
    expect(page.get_by_label(re.compile("Remove .*sub-7"))).to_have_count(int(layout == "table"))
    group = "patient" if layout == "table" else "patients"
    page.get_by_label(re.compile("Group of .*sub-0")).first.fill(group)
    for cell in page.get_by_label(re.compile("Subject of .*sub-5")).all():
        cell.fill("sub-8")
    read_them(page, service)
    page.get_by_text("Other settings").click()
    field(page, "model").select_option("var")
    press_fit(page)
    settled(page)
    job = page.url.partition("?")[0].rpartition("/")[2]
    report = html.unescape(service.client.file(job, "report.html").decode())
    words = shlex.split(re.search(r">(gclab fit [^<]*)<", report)[1])
    repeated = service.gclab(*words[1:], "--json")
    assert not repeated.returncode, repeated.stderr
    there, again = service.client.result(job).to_dict(), json.loads(repeated.stdout)
    assert there["contrasts"] and again["contrasts"] == there["contrasts"]
    assert again["provenance"]["data_sha256"] == there["provenance"]["data_sha256"]
    assert again["study"]["traits"]["sub-0"].items() & {("group", group), ("Group", group)}


@pytest.mark.slow
def test_an_unreadable_file_is_left_out_and_named(service, page, tmp_path):
    folder = write(tmp_path / "study", {f"sub-{n}.csv": n for n in range(3)} | {"sub-3.csv": "?"})
    drop(page, folder)
    assert read_them(page, service)["notes"] == service.client.upload(folder)["notes"]
    expect(page.get_by_text("'sub-3.csv' is left out.")).to_be_visible()
    assert "422" in page.errors.pop()


@pytest.mark.slow
def test_bids_with_a_wide_table_of_participants(service, page, tmp_path):
    columns = {f"questionnaire_item_{at}": np.arange(1100) + 100_000 for at in range(75)}
    table = pd.DataFrame({"participant_id": [f"sub-{n:02}" for n in range(1100)], **columns})
    drop(page, write(bids_study(tmp_path / "bids"), {"participants.tsv": table}))
    check_bids_study(dataset := read_them(page, service))
    assert dataset["subjects"][0]["traits"] == dict.fromkeys(columns, "100001")


@pytest.mark.slow
@pytest.mark.parametrize("naming", ["bids", "neuromag"])
def test_a_split_fif_is_one_recording(service, page, tmp_path, naming):
    values = split_fif(tmp_path / "sub-01_task-go_meg.fif", naming)
    drop(page, *tmp_path.iterdir())
    dataset = shown(page, service)
    assert (dataset["n_samples"], dataset["n_trials"]) == (len(values), 1)


@pytest.mark.slow
def test_a_whole_fif_that_is_named_like_a_part_is_read_too(service, page, tmp_path):
    import mne

    for seed, name in enumerate(["a_raw.fif", "a_raw-1.fif"]):
        info = mne.create_info(CHANNELS, 100, "eeg")
        mne.io.RawArray(noise(seed).T, info, verbose="error").save(tmp_path / name, verbose="error")
    drop(page, *tmp_path.iterdir())
    assert shown(page, service)["n_trials"] == 2


@pytest.mark.slow
def test_a_folder_past_a_limit_is_refused_before_any_upload(page, tmp_path):
    folder = write(tmp_path / "study", {"sub-1.csv": 1, "sub-2.csv": "0" * 20_000_001})
    drop(page, folder)
    page.get_by_role("button", name="Read them").click()
    expect(page.locator("form > .problem")).not_to_be_empty()
    assert not [url for url in page.asked if "filename=" in url]
    expect(page.locator("form > .problem")).to_contain_text("'sub-2.csv' has 20,000,001 bytes")
    assert "413" in page.errors.pop()


@pytest.mark.slow
def test_signing_out_leaves_no_piece(service, page, tmp_path):
    token = service.client.create_token("leaver")["token"]
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_text("No fits yet")).to_be_visible()
    # The third is never sent. Playwright's own routing would hold up the page's last request too.
    page.evaluate("""() => {
        const send = XMLHttpRequest.prototype.send;
        XMLHttpRequest.prototype.send = function (file) {
            if (file.name === "sub-2.csv") document.title = "stalled";
            else send.call(this, file);
        };
    }""")
    drop(page, write(tmp_path / "study", {f"sub-{n}.csv": n for n in range(3)}))
    page.get_by_role("button", name="Read them").click()
    expect(page).to_have_title("stalled")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    with Client(service.url, token) as client:
        assert not [*client.datasets()]
    until(lambda: service.sql("SELECT stored_bytes FROM users WHERE name = 'leaver'") == [(0,)])
