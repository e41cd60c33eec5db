"""A study on its way to a real service: its sidecars, its limits, and what is left if it stops."""

import shlex
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gccore
from gccore import GclabError
from gccore.report.words.prose import command
from gclab import Client
from tests.gccore.readers.studies import bids_study, check_bids_study, split_fif, write, zipped
from tests.service import Service, until

# It stalls at its third recording, as on a slow line.
SCRIPT = """
import sys, time, gclab
client, sent = gclab.Client(), []
def stall(request):
    sent.append("filename" in request.url.params)
    if sum(sent) == 3 and sent[-1]:
        print("stalled", flush=True)
        time.sleep(100)
client._connection.http.event_hooks["request"].append(stall)
client.upload(sys.argv[1])
"""


def subjects(folder, count):
    return write(folder, {f"sub-{n:04}.csv": n for n in range(count)})


@pytest.fixture
def user(service, request):
    """A client that keeps the names of the files that it sends."""
    name = "".join(filter(str.isalnum, request.node.name))[-40:]
    with Client(service.url, token := service.client.create_token(name)["token"]) as client:
        client.name, client.token = name, token
        yield watched(client)


def watched(client):
    def note(request):
        client.sent += request.url.params.get_list("filename")

    client.sent = []
    client._connection.http.event_hooks["request"].append(note)
    return client


def stored_bytes(service, user):
    return service.sql(f"SELECT stored_bytes FROM users WHERE name = '{user.name}'")[0][0]


def test_bids_is_read_as_with_no_service(service, tmp_path):
    folder = bids_study(tmp_path / "bids")
    for data in (folder, zipped(folder)):
        check_bids_study(dataset := service.client.upload(data))
        assert dataset["notes"] == gccore.readers.read_data(data).describe()["notes"]
    one = service.client.upload(run := next(folder.glob("sub-03/eeg/*")))
    assert (one["name"], one["channels"], one["sampling_rate"]) == (run.name, ["C3", "C4"], 10)


@pytest.mark.slow
@pytest.mark.parametrize("naming", ["bids", "neuromag"])
def test_a_split_fif_arrives_whole(service, tmp_path, naming):
    values = split_fif(tmp_path / "sub-01_task-go_meg.fif", naming)
    dataset = service.client.upload(tmp_path)
    assert (dataset["n_samples"], dataset["n_trials"]) == (len(values), 1)


def test_a_wide_table_of_participants_is_taken(service, tmp_path):
    columns = {f"questionnaire_item_{at}": np.arange(1100) + at for at in range(75)}
    table = pd.DataFrame({"participant_id": [f"sub-{n:04}" for n in range(1100)], **columns})
    dataset = service.client.upload(write(subjects(tmp_path, 3), {"participants.tsv": table}))
    assert dataset["subjects"][2]["traits"] == {name: str(it[2]) for name, it in columns.items()}


@pytest.mark.parametrize(
    "limit", ["cells", pytest.param("recordings", marks=pytest.mark.slow), "file", "quota"]
)
def test_a_study_past_a_limit_is_refused_before_any_upload(service, user, tmp_path, limit):
    subjects(tmp_path, 3)
    if limit == "cells":
        table = pd.DataFrame(np.ones((1001, 500), int)).rename_axis("subject").reset_index()
        write(tmp_path, {"participants.tsv": table})
        cause = "table of participants has 500,500 filled cells"
    elif limit == "recordings":
        for number in range(3, 10_001):
            (tmp_path / f"sub-{number:04}.csv").touch()
        cause = "10,001 recordings, and the limit for a study is 10,000"
    elif limit == "file":
        (tmp_path / "sub-9.csv").write_bytes(bytes(20_000_001))
        cause = "'sub-9.csv' has 20,000,001 bytes, and the limit"
    else:
        service.client.change_user(user.name, quota_bytes=15_000)
        cause = "bytes in all. .* your storage quota"
    user._connection.http.event_hooks["request"].append(lambda _: user.sent and pytest.fail("sent"))
    with pytest.raises(GclabError, match=cause):
        user.upload(tmp_path)


@pytest.mark.slow
def test_too_many_values_are_refused_at_the_file_that_passes_the_limit(tmp_path, backend):
    with Service(tmp_path, "--no-worker", max_values=300, **backend) as service:
        with pytest.raises(GclabError, match="more than 6,000 values"):
            watched(service.client).upload(subjects(tmp_path / "study", 30))
        assert len(service.client.sent) == 21
        assert service.sql("SELECT count(*) FROM datasets") == [(0,)]


def stopped(service, user, folder, how):
    environment = service.environment | {"GCLAB_TOKEN": user.token}
    arguments = [sys.executable, "-c", SCRIPT, subjects(folder, 4)]
    with subprocess.Popen(arguments, env=environment, stdout=subprocess.PIPE) as script:
        assert script.stdout.readline() and stored_bytes(service, user)
        script.send_signal(how)
    assert script.returncode == -how and not [*user.datasets()]


@pytest.mark.slow
def test_sigterm_leaves_no_piece(service, user, tmp_path):
    stopped(service, user, tmp_path, signal.SIGTERM)
    assert stored_bytes(service, user) == 0


@pytest.mark.slow
def test_the_pieces_of_a_killed_client_are_not_listed_and_are_freed(tmp_path, backend, driven):
    with Service(tmp_path, "--no-worker", **backend) as service:
        user = service.client
        user.name, user.token = "admin", service.token
        stopped(service, user, tmp_path / "study", signal.SIGKILL)
        user.delete_dataset(user.upload(driven)["id"])  # which tidies up
        assert service.sql("SELECT count(*) FROM datasets") == [(2,)]  # it may yet come back
        service.sql("UPDATE uploads SET heard_at = heard_at - 15 * 60 RETURNING id")
        service.add_worker()
        until(lambda: stored_bytes(service, user) == 0)
        assert not [*(service.data_dir / "files" / "datasets").iterdir()]
        assert not service.sql("SELECT id FROM uploads")


def test_an_upload_is_its_owners_alone(service):
    body = {"roster": {"names": ["a.csv"]}, "sizes": [0]}
    keys = {"upload": service.http.post("/v1/datasets/uploads", json=body).json()["id"]}
    with service.as_user("stranger") as stranger:
        sent = stranger.post("/v1/datasets", params=keys | {"filename": "a.csv"}, content="a,b")
        assert sent.status_code == stranger.delete("/v1/datasets", params=keys).status_code == 404
    assert service.http.delete("/v1/datasets", params=keys).status_code == 204


def test_the_repeat_command_has_a_table_that_was_given_in_python(tmp_path):
    table = {"subject": range(6), "group": [*"aaabbb"]}
    result = gccore.fit(subjects(tmp_path, 6), participants=table, model="var", max_lag=1)
    (given,) = (it for it in shlex.split(command(result)) if it.startswith("--participants="))
    again = gccore.readers.read_data(tmp_path, participants=given.partition("=")[2])
    assert again.digest() == result.provenance["data_sha256"]
