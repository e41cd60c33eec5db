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


def pytest_addoption(parser):
    parser.addoption("--fault-jobs", type=int, default=30, help="jobs in the fault run")
    parser.addoption("--fault-seed", type=int, default=0, help="seed of the fault run")


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    from tests.service import Service

    folder = tmp_path_factory.mktemp("service")
    with Service(folder, "--demo", max_upload_bytes=20_000_000) as running:
        yield running


@pytest.fixture(scope="session")
def servers():
    from tests import servers

    if not servers.installed():
        pytest.skip("needs PostgreSQL and Redis: apt-get install postgresql redis-server")
    with servers.PostgreSQL() as postgresql, servers.Redis() as redis:
        yield postgresql, redis


@pytest.fixture
def lab(servers):
    """The settings of a service on a new PostgreSQL database, and Redis."""
    return {"database_url": servers[0].new_database(), "broker_url": servers[1].url()}


@pytest.fixture(params=["embedded", "lab"])
def backend(request):
    return request.getfixturevalue("lab") if request.param == "lab" else {}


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
def store(tmp_path, backend):
    from gclab_store.config import Config
    from gclab_store.store import Store

    opened = Store(Config(data_dir=tmp_path / "data", **backend))
    yield opened
    opened.close()


@pytest.fixture
def owner(store, driven):
    """Makes a user with one dataset, which it returns."""
    from gclab_store import datasets, users
    from gclab_store.tables import Dataset

    def make(name):
        series = gccore.read(driven)
        with store.database.write() as session:
            user = users.named(session, name)
        with datasets.new_folder(store) as folder:
            row = Dataset(
                id=folder.path.name,
                user_id=user.id,
                name="driven.csv",
                series_blob=folder.put(series.save),
                options={},
                description=series.describe(),
                outline=asdict(series.outline()),
            )
            return datasets.add(store, row)

    return make


@pytest.fixture
def faint():
    """Its default fit has an edge from x to y, a predictor from z to w, and x as a leader."""
    x, y, z, w = np.random.default_rng(0).normal(size=(4, 3000))
    y += 0.8 * np.roll(x, 1)
    w += 0.075 * np.roll(z, 1)
    return pd.DataFrame({"x": x, "y": y, "z": z, "w": w})
