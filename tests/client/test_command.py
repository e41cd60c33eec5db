import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gccore
from gclab import Client, ServiceError
from tests.service import SLOW


def test_x_drives_y_in_every_output(service, driven, tmp_path):
    driven.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "truth.txt").write_text("x y\n")
    done = service.gclab(
        *("fit", tmp_path / "a.csv", "--model", "var", "--set", "max_lag=3"),
        *("--truth", tmp_path / "truth.txt", "--out", tmp_path),
    )
    assert "x -> y" in done.stdout and "y -> x" not in done.stdout
    assert "AUROC 1.000" in done.stdout
    assert "3 channels, 400 samples, 1 trial" in done.stderr and "100%" in done.stderr

    job = json.loads(service.gclab("jobs", "--json").stdout)[0]["id"]
    result = json.loads(service.gclab("result", job, "--json").stdout)
    assert result == json.loads((tmp_path / "result.json").read_text())
    y, x = 0, 1
    assert (result["channels"], result["axes"]) == (["y", "x", "z"], ["target", "source"])
    assert result["scores"][y][x] > 10 * result["scores"][x][y]
    assert result["p_values"][y][x] < 1e-9 and result["p_values"][x][y] > 0.01
    assert result["q_values"][y][x] < 1e-9 and result["q_values"][x][y] > 0.05
    assert (result["lags"][y][x], result["signs"][y][x]) == (2, -1)
    assert [(edge["source"], edge["target"]) for edge in result["edges"]] == [("x", "y")]

    edges, scores = (service.client.file(job, name) for name in ("edges.csv", "scores.csv"))
    assert edges == (tmp_path / "edges.csv").read_bytes()
    (edge,) = csv.DictReader(edges.decode().splitlines())
    assert (edge["source"], edge["target"], edge["lag"]) == ("x", "y", "2")
    row = next(csv.DictReader(scores.decode().splitlines()))
    assert (row["target \\ source"], float(row["x"])) == ("y", result["scores"][y][x])


def test_simulate_inspect_and_fit_with_no_service(service, tmp_path):
    written = service.gclab("simulate", "var", "--channels", 4, "--out", tmp_path / "a.csv")
    series, truth = written.stdout.splitlines()
    assert json.loads(service.gclab("inspect", series, "--json").stdout)["n_samples"] == 1000
    done = service.gclab("fit", series, "--local", "--model", "var", "--truth", truth)
    assert "AUPR 1.000" in done.stdout
    assert "exists" in service.gclab("simulate", "var", "--out", series).stderr


def test_cancel(service, driven):
    job = service.client.submit(service.client.upload(driven)["id"], **SLOW)["id"]
    assert service.gclab("cancel", job).returncode == 0
    with pytest.raises(ServiceError, match="cancelled"):
        service.client.wait(job)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit", "absent.csv"], "no file 'absent.csv'"),
        (["fit", "absent.csv", "--set", "colour=red"], "Unknown setting 'colour'"),
        (["result", "abc"], "no job 'abc'"),
    ],
)
def test_a_refusal_is_one_line(service, arguments, cause):
    done = service.gclab(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert cause in done.stderr


@pytest.mark.parametrize("form", ["array", "frames", "series"])
def test_the_service_and_gccore_agree(service, driven, form):
    data = {
        "array": driven.to_numpy().reshape(4, 100, 3),
        "frames": [driven[:150], driven[150:]],
        "series": gccore.Series(driven.to_numpy(), ("y", "x", "z"), (0, 90), (200,), 10.0),
    }[form]
    given = {"labels": {"array": [*"uvuv"], "frames": [1, 2]}.get(form)}
    there, here = service.client.fit(data, **given), gccore.fit(data, **given)
    assert there.provenance["data_sha256"] == here.provenance["data_sha256"]
    np.testing.assert_array_equal(there.scores, here.scores)


def test_the_local_token_is_not_offered_to_another_machine(service, monkeypatch):
    monkeypatch.setenv("GCLAB_DATA_DIR", str(service.data_dir))
    with Client() as local, Client("https://lab.example") as remote:  # it is sent no request
        assert next(local.jobs())
        assert "authorization" not in remote._connection.http.headers


@pytest.mark.parametrize("model", ["auto", "var"])
def test_a_fit_that_trains_nothing_loads_no_torch(model):
    code = (
        "import sys, gccore; from gccore.evaluation import simulate;"
        f"gccore.fit(simulate.var(300, 4)[0], model='{model}', window=150);"
        "sys.exit(' '.join({'torch', 'scipy.stats'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_only_a_fit_loads_torch_and_only_a_figure_matplotlib():
    modules = "gclab.cli, gclab.client, gclab.service, gclab_api.parser, gclab_worker.app"
    heavy = {"torch", "matplotlib", "scipy.stats"}
    script = f"import sys, {modules}, gclab_api.app; print(*{heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


@pytest.mark.slow
def test_windows_and_states_through_the_service(service, tmp_path):
    sizes = ("--samples", 1200, "--channels", 3)
    series, truth = service.gclab(
        "simulate", "switching", *sizes, "--out", tmp_path / "a.csv"
    ).stdout.split()
    quick = ("--set", "epochs=10", "--set", "max_lag=2")
    windows = service.gclab("fit", series, "--model", "var", "--set", "window=600", *quick)
    assert "2 windows" in windows.stdout and re.search(r"of 2 +Samples \d+ to \d+", windows.stdout)
    states = service.gclab(
        "fit", series, "--model", "redcliff", "--truth", truth, "--out", tmp_path, *quick
    )
    assert "3 conditions" in states.stdout and "Mean over the conditions" in states.stdout
    assert (tmp_path / "edges.csv").read_text().startswith("state,source,target")


@pytest.mark.slow
def test_an_admin_makes_a_user_sets_their_quota_and_revokes_their_token(service, driven):
    token = service.gclab("token", "create", "grace", "--label", "laptop").stdout.strip()
    assert "grace" in service.gclab("user", "set", "grace", "--quota-jobs", 2).stdout
    with Client(service.url, token) as grace:
        dataset = grace.upload(driven)["id"]
        jobs = grace.submit_many(
            {"dataset_id": dataset, "model": "var", "max_lag": lag} for lag in (1, 2, 999, 3, 4)
        )
        results = grace.gather(jobs)
        assert "past the limit" in str(results.pop(2))
        assert [result.settings["max_lag"] for result in results] == [1, 2, 3, 4]
        assert len({grace.upload(driven, idempotency_key="é")["id"] for _ in range(2)}) == 1
        (line,) = [
            line for line in service.gclab("token", "list").stdout.splitlines() if "laptop" in line
        ]
        assert service.gclab("token", "revoke", line.split()[0]).returncode == 0
        with pytest.raises(ServiceError, match="refused the token"):
            grace.job(jobs[0]["id"])


def test_the_answer_comes_first_and_long_lists_are_cut_short(service, tmp_path):
    values = np.random.default_rng(0).normal(size=(800, 20))
    values[1:, 1:] += 0.5 * values[:-1, :1]
    pd.DataFrame(values).add_prefix("x").assign(flat=1).to_csv(tmp_path / "a.csv", index=False)
    brief = service.gclab("fit", tmp_path / "a.csv", "--model", "var", "--set", "max_lag=1")
    before, _, after = brief.stderr.partition("Answer: ")
    assert "Note:" not in before and "x0 leads" in after and after.count("Note:") <= 3
    assert brief.stdout.count("x0 -> ") == 12 and "edges.csv has them all" in brief.stdout
    assert re.search(r"^x0 .* yes$", brief.stdout, re.M)

    command, more = re.search(r"Use 'gclab (.*)' to see (\d+) (?:more )?note", after).groups()
    whole = service.gclab(*command.split())
    assert whole.stderr.count("Note:") == after.count("Note:") + int(more)
    assert whole.stdout.count("x0 -> ") == 19 and "has them all" not in whole.stdout


def test_the_files_are_written_though_nobody_reads_what_is_printed(driven, tmp_path):
    driven.to_csv(file := tmp_path / "driven.csv", index=False)
    command = [Path(sys.executable).with_name("gclab"), "fit", file, "--local", "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as fit:
        fit.stdout.close()
    assert (tmp_path / "report.html").exists()
