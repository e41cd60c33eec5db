"""How subjects and conditions are told from arrays, columns, names and tables."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import gccore
from gccore import InputError
from gccore.readers import load, read_data


def noise(seed, channels="abc", samples=60):
    return pd.DataFrame(
        np.random.default_rng(seed).normal(size=(samples, len(channels))), columns=[*channels]
    )


def folder_of(tmp_path, names):
    for seed, name in enumerate(names):
        (path := tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        noise(seed).to_csv(path, index=False)
    return tmp_path / "data"


def design(data, **given):
    return {
        row["name"]: (row["labels"], row["traits"])
        for row in read_data(data, **given).describe()["subjects"]
    }


@pytest.mark.parametrize(
    "pattern, subject",
    [
        ("sub-0{n}/eeg/sub-0{n}_task-{task}_run-1_eeg.csv", "sub-0{n}"),
        ("sub-0{n}_ses-{task}_task-same.csv", "sub-0{n}"),
        ("S{n}_{task}.csv", "S{n}"),
        ("{task}/Subject {n}.csv", "Subject {n}"),
        ("mouse{n}/{task}/run1.csv", "mouse{n}"),
        ("name{n}x/{task}.csv", "name{n}x"),
    ],
)
def test_names_and_folders_give_subjects_and_conditions(tmp_path, pattern, subject):
    names = [pattern.format(n=n, task=task) for n in range(5) for task in ("rest", "task")]
    folder = folder_of(tmp_path, names)
    expected = {subject.format(n=n): (["rest", "task"], {}) for n in range(5)}
    assert design(folder) == expected
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in names:
            archive.write(folder / name, f"top/{name}")
    assert design(tmp_path / "all.zip") == expected


def test_a_folder_of_groups_above_conditions_is_a_trait(tmp_path):
    names = [f"{'ab'[n % 2]}/p{n}_{task}.csv" for n in range(4) for task in ("pre", "post")]
    assert design(folder_of(tmp_path, names))["p3"] == (["post", "pre"], {"group": "b"})


@pytest.mark.parametrize(
    "pattern, sides, last",
    [
        (
            "{a}/S0{n}/{b}.csv",
            ("controls", "patients"),
            {"patients/S02": (["post", "pre"], {"group": "patients"})},
        ),
        (
            "sub-{n}_ses-{b}_task-{a}.csv",
            "xy",
            {"sub-2": (["x post", "x pre", "y post", "y pre"], {})},
        ),
        ("rat{n}_dose_{a}.csv", (5, 10), {"rat2": (["dose_10", "dose_5"], {})}),
        ("rat{n}_{b}_{a}.csv", (1, 2), {"rat2": (["post", "pre"], {})}),
        ("{a}0{n}.csv", ("control", "patient"), {"patient02": (["patient"], {})}),
        ("S00{n}R0{a}.csv", (1, 2), {"S002": ([], {})}),
    ],
)
def test_every_factor_in_the_names_is_kept(tmp_path, pattern, sides, last):
    names = {pattern.format(a=a, n=n, b=b) for a in sides for n in (1, 2) for b in ("pre", "post")}
    assert design(folder_of(tmp_path, sorted(names))).items() >= last.items()


def test_a_count_of_rows_is_not_taken_for_the_subjects(tmp_path):
    folder = folder_of(tmp_path, [f"sub-0{n}.csv" for n in (1, 2, 3)])
    table = {"No": [1, 2, 3], "Code": ["sub-03", "sub-01", "sub-02"], "group": [*"xyy"]}
    assert design(folder, participants=table)["sub-03"][1]["group"] == "x"
    with pytest.raises(InputError, match="two values of 'group' for '1'"):
        read_data(folder, participants={"subject": [1, 2, 3, 1], "group": [*"xyyy"]})


@pytest.mark.parametrize("pattern", ["{group}sub-{n}_{task}.csv", "{group}sub-{n}/{task}.csv"])
@pytest.mark.parametrize("first_patient", [1, 4], ids=["numbered alike", "numbered on"])
def test_a_subject_outside_the_groups_folders_costs_the_others_nothing(
    tmp_path, pattern, first_patient
):
    people = [("controls/", n) for n in (1, 2, 3)] + [("", 9)]
    people += [("patients/", first_patient + n) for n in range(3)]
    names = [pattern.format(group=group, n=n, task=it) for group, n in people for it in "ab"]
    found = design(folder_of(tmp_path, names))
    assert found.pop("sub-9") == (["a", "b"], {})
    assert [*found.values()] == [
        (["a", "b"], {"group": group}) for group in ["controls"] * 3 + ["patients"] * 3
    ]


def test_a_table_still_knows_the_subjects_whose_numbers_no_other_group_has(tmp_path):
    names = [
        f"{it}.csv"
        for it in ("controls/sub-1", "controls/sub-2", "patients/sub-1", "patients/sub-3")
    ]
    found = design(folder_of(tmp_path, names), participants={"id": [1, 2, 3], "age": [21, 22, 23]})
    assert {name: traits.get("age") for name, (_, traits) in found.items()} == {
        "controls/sub-1": None,
        "controls/sub-2": "22",
        "patients/sub-1": None,
        "patients/sub-3": "23",
    }


def test_a_subject_that_the_table_lacks_joins_the_group_of_its_folder(tmp_path):
    folders = ["controls"] * 2 + ["patients"] * 2
    names = [f"{it}/sub-{n}_{task}.csv" for n, it in enumerate(folders) for task in "ab"]
    table = {"id": [0, 1, 2], "Group": ["HC", "HC", "PD"]}
    assert design(folder_of(tmp_path, names), participants=table)["sub-3"][1] == {"Group": "PD"}


def test_groups_may_number_their_subjects_alike():
    frame = pd.concat(
        [noise(n).assign(genotype=["WT", "KO"][n // 2], mouse=n % 2) for n in range(4)]
    )
    found = design(frame.reset_index(drop=True))
    assert len(found) == 4 and found["KO/1"] == ([], {"genotype": "KO"})


def test_a_bids_folder_has_its_table_read_and_its_other_tables_passed_over(tmp_path):
    names = [f"sub-0{n}/sub-0{n}_{kind}.tsv" for n in (1, 2) for kind in ("timeseries", "events")]
    folder = folder_of(tmp_path, [*names, "derivatives/sub-01_timeseries.csv"])
    (folder / "participants.tsv").write_text(
        "My study\n\nID;Group;Age\n1;Control;30,5\n2;patient;n/a\n\n"
    )
    assert design(folder) == {
        "sub-01": ([], {"Group": "Control", "Age": "30,5"}),
        "sub-02": ([], {"Group": "patient"}),
    }
    assert read_data(folder).describe()["n_trials"] == 2


def test_a_table_may_say_whose_each_file_is(tmp_path):
    folder = folder_of(tmp_path, ["w.csv", "x.csv", "y.csv", "z.csv"])
    table = {
        "File": [*"wxyz"],
        "Subject": [7, 7, 8, 8],
        "condition": [*"onon"],
        "age": [1, 1, 2, 2],
    }
    assert design(folder, participants=table) == {
        "7": (["n", "o"], {"age": "1"}),
        "8": (["n", "o"], {"age": "2"}),
    }
    with pytest.raises(InputError, match="gives no subject for"):
        read_data(folder, participants=pd.DataFrame(table)[:3])


@pytest.mark.parametrize("long", [False, True])
def test_a_column_names_subjects_and_their_constants_are_traits(long):
    frame = pd.concat(
        noise(n).assign(
            time=range(60),
            Subject=101 + n // 2,
            condition="xy"[n % 2],
            sex="fm"[n // 2 % 2],
            age=20 + n // 2,
        )
        for n in range(50)
    )
    if long:
        frame = frame.melt(["time", "Subject", "condition", "sex", "age"], var_name="channel")
        frame["trial"] = frame["condition"]
    found = read_data(frame.reset_index(drop=True)).describe()
    assert found["channels"] == ["a", "b", "c"] and len(found["subjects"]) == 25
    assert found["subjects"][1]["name"] == "102" and found["subjects"][1]["labels"] == ["x", "y"]
    assert found["subjects"][1]["traits"] == {"sex": "m", "age": "21"}


def test_subjects_come_one_per_trial_or_for_all(tmp_path):
    values = np.random.default_rng(0).normal(size=(4, 30, 2))
    np.savez(tmp_path / "a.npz", X=values, subjects=[3.0, 3.0, 5.0, 5.0], channels=["u", "v"])
    assert [*design(tmp_path / "a.npz")] == [*design(values, subjects=[3, 3, 5, 5])] == ["3", "5"]
    assert gccore.read(tmp_path / "a.npz").channels == ("u", "v")
    assert len(design(values, options={"subject": "trial"})) == 4
    assert isinstance(read_data([*values], subjects="me"), gccore.Series)
    assert "each its own unit" in read_data([*values]).describe()["design"]
    with pytest.raises(InputError, match="Give one for each of the 4 trials"):
        read_data(values, subjects=[1, 2, 3])
    with pytest.raises(InputError, match="names 'x', 'y', but the subjects are '3', '5'"):
        read_data(tmp_path / "a.npz", participants={"x": {"age": 1}, "y": {"age": 2}})


def test_files_that_each_name_their_subject_keep_it(tmp_path):
    for at, name in enumerate("aab"):
        noise(at).assign(subject=name).to_csv(tmp_path / f"{at}.csv", index=False)
    assert [*design(tmp_path)] == ["a", "b"]


def test_a_bad_recording_is_named_and_left_out(tmp_path):
    folder = folder_of(tmp_path, [f"sub-{n}.csv" for n in range(6)])
    (folder / "sub-1.csv").write_text("nothing here")
    noise(9, "AC").to_csv(folder / "sub-2.csv", index=False)
    study = read_data(folder)
    assert [*study.outline().left_out] == ["sub-1.csv"] and study.outline().lacking == {
        "sub-2": ["b"]
    }
    assert any(
        note.startswith("'sub-1.csv' is left out. The file has one line") for note in study.notes
    )
    with (tmp_path / "saved").open("wb") as file:
        study.save(file)
    again = load(tmp_path / "saved")
    assert again.describe() == study.describe() and again.series_of("sub-2").channels == ("a", "c")
    assert np.isnan(gccore.read(folder).values).sum() == 60


def test_a_trait_is_one_in_any_letter_case(tmp_path):
    names = [f"{'ab'[n % 2]}/p{n}_{task}.csv" for n in range(4) for task in ("pre", "post")]
    folder = folder_of(tmp_path, names)
    found = design(folder, participants={"ID": ["p0", "p1"], "Group": ["x", "y"]})
    assert [traits for _, traits in found.values()] == [{"Group": it} for it in "xxyy"]
    frames = [noise(n).assign(subject=n // 2, SEX="fm"[n // 2]) for n in range(4)]
    table = {"subject": [0, 1], "sex": ["m", "m"], "T": [1, 2], "t": [3, 4]}
    assert design(pd.concat(frames, ignore_index=True), participants=table)["0"][1] == {
        "sex": "m",
        "T": "1",
        "t": "3",
    }


def test_a_further_table_corrects_the_first(tmp_path):
    folder = folder_of(tmp_path, ["sub-01.csv", "sub-02.csv"])
    table = {"ID": [1, 2], "Group": ["x", "y"], "age": [30, 40]}
    corrections = '{"sub-01": {"group": "y"}, "sub-02": {"group": ""}}'
    assert design(folder, participants=[pd.DataFrame(table), corrections]) == {
        "sub-01": ([], {"group": "y", "age": "30"}),
        "sub-02": ([], {"age": "40"}),
    }


def test_groups_in_folders_outlast_the_files_own_labels(tmp_path):
    for n in range(4):
        (folder := tmp_path / ["controls", "patients"][n // 2]).mkdir(exist_ok=True)
        frame = noise(n).assign(condition=np.repeat(["rest", "task"], 30))
        frame.to_csv(folder / f"sub-{n}.csv", index=False)
    assert design(tmp_path)["sub-3"] == (["rest", "task"], {"group": "patients"})
