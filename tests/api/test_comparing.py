"""Jobs side by side, in the client and the command and for the page."""

import pytest


@pytest.mark.slow
def test_jobs_are_compared_whatever_their_names(service, driven):
    client = service.client
    frames = [driven, driven.assign(z=driven["y"].shift() + driven["z"])]
    one, other = (
        client.submit(client.upload(frame)["id"], model="var", name=name)["id"]
        for frame, name in zip(frames, ["source", "shared"], strict=True)
    )
    rows = [["x", "y", True, True, True], ["y", "z", False, False, True]]
    assert client.compare(one, other).iloc[:, :5].to_numpy().tolist() == rows

    printed = service.gclab("compare", one, other).stdout.splitlines()
    assert " ".join(printed[-2].split()) == "source target source (run 1) shared (run 2)"
    assert printed[-1].split()[:4] == ["y", "z", "not", "called"]
    tables = service.http.get(f"/v1/jobs/{one}/comparison?other={other}").json()["tables"]
    assert [table["rows"][0][:2] for table in tables] == [["x", "y"], ["y", "z"]]

    unnamed = client.submit(client.job(one)["dataset_id"], model="var")["id"]
    client.change_job(other, name=unnamed)
    table = client.compare(unnamed, other)
    assert table[["source", "target", "shared", unnamed, other]].to_numpy().tolist() == rows
