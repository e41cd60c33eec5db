"""A study's design is corrected with no new upload."""

import json
import shlex

import pandas as pd
import pytest

from gccore.report.words.prose import command
from tests.gccore.readers.studies import noise, write


def correct(service, dataset, **body):
    return service.http.post(f"/v1/datasets/{dataset['id']}/correct", json=body)


def traits(reply):
    return {it["name"]: it["traits"] for it in reply.json()["subjects"]}


@pytest.fixture
def in_one_file(service):
    each = (noise(n).assign(subject=f"s{n}", site="ab"[n % 2]) for n in range(6))
    pd.concat(each).to_csv(path := service.folder / "all.csv", index=False)
    return service.client.upload(path)


def test_the_traits_of_one_file_are_added_to_and_erased(service, in_one_file):
    typed = {"s0": {"site": ""}, "s1": {"site": "c", "age": "30"}}
    reply = correct(service, in_one_file, participants=typed)
    assert [*traits(reply).values()][:3] == [{}, {"site": "c", "age": "30"}, {"site": "a"}]
    url = f"/v1/datasets/{reply.json()['id']}/reread"
    again = service.http.post(url, json={"options": {"sampling_rate": 10}})
    assert traits(again) == traits(reply) and again.json()["sampling_rate"] == 10
    result = service.client.wait(service.client.submit(again.json()["id"])["id"])
    repeated = json.loads(service.gclab(*shlex.split(command(result))[1:], "--json").stdout)
    assert repeated["study"]["traits"] == result.study["traits"]


def test_a_study_whose_files_were_not_kept_takes_traits_and_no_options(service, in_one_file):
    """So it is with what an earlier release joined, and with what was joined of others' files."""
    service.client.share(in_one_file["id"])
    with service.as_user("joiner") as joiner:
        joined = joiner.post("/v1/datasets/join", json={"ids": [in_one_file["id"]]}).json()
        url = f"/v1/datasets/{joined['id']}"
        assert joiner.get(f"{url}/design").json() == {"recordings": [], "takes_options": False}
        assert joiner.post(f"{url}/reread", json={"options": {}}).status_code == 409
        reply = joiner.post(f"{url}/correct", json={"participants": {"s1": {"age": "30"}}})
    assert traits(reply)["s1"] == {"site": "b", "age": "30"}
    service.client.share(in_one_file["id"], False)


def test_recordings_are_named_and_unnamed_and_a_slip_names_its_row(service, tmp_path):
    dataset = service.client.upload(write(tmp_path / "f", {f"{it}.csv": 0 for it in "abc"}))
    assert dataset["unit"] == "recording"
    for rows, words in [
        ([{"subject": "x"}, {}, {"subject": "y"}], "b.csv has no subject."),
        ([{}, {}, {"label": "x" * 300}], "recordings, row 3, label: Give at most 255 characters"),
        ([{"removed": True}] * 3, "Every recording has been removed."),
        ([{}], "each of the 3 recordings"),
    ]:
        assert words in correct(service, dataset, recordings=rows).json()["detail"]
    named = correct(service, dataset, recordings=[{"subject": it} for it in "xxy"])
    assert (named.json()["unit"], [*traits(named)]) == ("subject", ["x", "y"])
    service.client.delete_dataset(dataset["id"])  # each keeps the files for itself
    options = {"options": {"subject": "file"}}
    by_file = service.http.post(f"/v1/datasets/{named.json()['id']}/reread", json=options)
    assert [*traits(by_file)] == ["a", "b", "c"]
