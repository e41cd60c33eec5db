"""The service is imported inside its fixtures, so that gccore's tests run without its packages."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import gccore

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    from tests.service import Service

    folder = tmp_path_factory.mktemp("service")
    with Service(folder, "--demo", max_upload_bytes=20_000_000) as running:
        yield running


@pytest.fixture
def shared():
    """Reference data that is not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data are not here")
    return folder


@pytest.fixture
def driven():
    """x drives y at lag 2, negatively. Nothing else drives anything."""
    y, x, z = np.random.default_rng(0).normal(size=(3, 400))
    y[2:] -= x[:-2]
    return pd.DataFrame({"y": y, "x": x, "z": z})


@pytest.fixture
def store(tmp_path):
    from gclab_store.config import Config
    from gclab_store.store import Store

    opened = Store(Config(data_dir=tmp_path / "data"))
    yield opened
    opened.close()


@pytest.fixture
def user(store):
    from gclab_store import tokens

    return tokens.user_of(store, tokens.create(store, "ada"))


@pytest.fixture
def dataset(store, user, driven):
    from gclab_store import datasets
    from gclab_store.tables import Dataset

    series = gccore.read(driven)
    with datasets.new_folder(store) as folder:
        row = Dataset(
            id=folder.path.name,
            user_id=user,
            name="driven.csv",
            series_blob=folder.put(series.save),
            options={},
            description=series.describe(),
            outline=asdict(series.outline()),
        )
        return datasets.add(store, row)
