"""A file of every format goes through the running service, and is read as `gclab inspect` does."""

import gzip
import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gccore.base.limits import DEFAULT_LIMITS
from gccore.readers import ReadOptions, read_file
from gccore.readers.formats.catalog import FORMATS
from gclab.cli import app
from tests.gccore.prepare.test_categories import diary
from tests.gccore.readers import containers, formats
from tests.gccore.readers.containers import NAMES, VALUES


def of_values(write):
    return lambda path: write(path, VALUES, NAMES)


def gzipped_fif(path):
    containers.fif(plain := path.with_suffix(""))
    path.write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()


def zipped_table(path):
    formats.csv(table := path.with_suffix(".csv"), VALUES, NAMES)
    formats.zipped(path, table)
    table.unlink()


WRITERS = {
    **{f"a{ending}": of_values(formats.csv) for ending in (".txt", ".dat", ".1D", ".rdb")},
    **{name: of_values(write) for name, (write, _) in formats.WRITERS.items() if name != "b.zip"},
    **containers.WRITERS,
    "a.xlsm": of_values(formats.xlsm),
    "a.xlsb": of_values(formats.xlsb),
    "a.ods": of_values(formats.ods),
    "a.hdf5": containers.hdf5,
    "a.rda": containers.r,
    "a_raw.fif.gz": gzipped_fif,
    "a.zip": zipped_table,
}
IN_SEVERAL_FILES = ("pair.set", "a.vhdr")
QUICK = ("a.csv", "a_raw.fif")  # the service loads a format's library anew for each upload


def test_every_format_in_the_catalog_and_every_ending_in_the_manual_has_a_file():
    endings = {Path(name).suffix.lower() for name in WRITERS}
    assert [form.endings for form in FORMATS if endings.isdisjoint(form.endings)] == []
    manual = (Path(__file__).parents[2] / "docs" / "data.md").read_text()
    table = manual.partition("## Formats")[2].partition("\n## ")[0]
    inputs = "".join(re.findall(r"(?m)^\| ([^|]*)\|", table))
    assert {ending.lower() for ending in re.findall(r"`(\.\w+)`", inputs)} <= endings


@pytest.mark.parametrize("name", [it for it in WRITERS if it not in IN_SEVERAL_FILES])
def test_no_reader_needs_the_ending_that_a_stored_upload_lacks(tmp_path, name):
    WRITERS[name](tmp_path / name)
    stored = (tmp_path / name).rename(tmp_path / "upload")
    assert read_file(stored, name, ReadOptions(), DEFAULT_LIMITS).values.shape == (200, 3)


@pytest.mark.parametrize(
    ("name", "in_folder"),
    [
        pytest.param(name, in_folder, marks=[pytest.mark.slow] * (name not in QUICK))
        for name in WRITERS
        for in_folder in (False, True)
        if (name, in_folder) != ("a.zip", True)  # an archive stands for a folder itself
    ],
)
def test_the_service_reads_what_inspect_reads(service, tmp_path, name, in_folder):
    WRITERS[name](tmp_path / name)
    given = tmp_path if in_folder else tmp_path / name
    inspected = CliRunner().invoke(app, ["inspect", str(given), "--json"], catch_exceptions=False)
    expected = json.loads(inspected.stdout)
    assert (len(expected["channels"]), expected["n_samples"]) == (3, 200)
    dataset = service.client.upload(given)
    service.client.delete_dataset(dataset["id"])
    if name in IN_SEVERAL_FILES:  # the client sends them as a zip, which a note may mention
        dataset["notes"] = [
            it for it in dataset["notes"] if it != f"Read from the archive: {name!r}."
        ]
    del expected["name"]
    assert {key: dataset[key] for key in expected} == expected


def test_an_upload_keeps_its_text_for_a_fit_that_names_it(service, tmp_path):
    diary().to_csv(path := tmp_path / "diary.csv", index=False)
    dataset = service.client.upload(path)
    assert dataset["channels"] == ["sleep", "mood"] and dataset["text_columns"] == ["weather"]
    job = service.client.submit(
        dataset["id"], categories="weather", angles="none", assume="Complete"
    )
    result = service.client.wait(job["id"])
    assert result.channels == ["sleep", "weather", "mood"] and result.p_values[2, 1] < 1e-3
    assert result.settings["assume"] == ["complete"] and result.settings["angles"] == ["none"]
