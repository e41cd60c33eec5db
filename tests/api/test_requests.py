"""What every route refuses, and large bodies. benchmarks/bodies.py has their time and memory."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gccore.data.outline import Outline
from gccore.evaluation.truth import Truth
from tests.api.test_http import detail

MIB = 2**20
SIZE = 700  # channels, so that a truth is past the size up to which a body is read whole
NAMES = [f"x{at}" for at in range(SIZE)]
GRAPH = np.random.default_rng(0).random((SIZE, SIZE)) < 0.2


@pytest.fixture(scope="module")
def wide(service):
    return service.client.upload(np.random.default_rng(0).normal(size=(40, SIZE)))["id"]


@pytest.fixture(scope="module")
def operations(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    return [
        (method, re.sub(r"\{\w+\}", "a", path), operation)
        for path, methods in paths.items()
        for method, operation in methods.items()
    ]


def send(service, body, path="/v1/jobs", method="post"):
    headers = {"Content-Type": "application/json"}
    return service.http.request(method, path, content=body, headers=headers)


def job(dataset_id, truth):
    return f'{{"dataset_id": "{dataset_id}", "settings": {{"model": "var"}}, "truth": {truth}}}'


def repeated(item, count):
    return "[" + ",".join([item] * count) + "]"


def test_an_unknown_query_key_is_named_on_every_route(service, operations):
    unlisted = [("get", path, {}) for path in ("/", "/docs", "/openapi.json")]
    assert len(operations) > 20
    for method, path, _ in operations + unlisted:
        reply = service.http.request(method, path, params={"colour": "red"})
        assert "'colour'" in detail(reply, 422), (method, path)
    assert "mean 'state'" in detail(service.http.get("/v1/jobs?status=failed"), 422)
    assert "'state'" in detail(service.http.get("/v1/jobs/any/files/edges.csv?state=go"), 422)


def test_every_json_body_is_bounded(service, operations):
    bodies = [
        (json.dumps(dict.fromkeys(range(200_000))), 413, "limit of 1,048,576 bytes"),
        ("[" * 100_000 + "]" * 100_000, 422, "nested too deeply"),
        (json.dumps({"k" * 500_000: 0}), 422, "Unknown option 'kkk"),
        ("null", 422, "JSON object"),
        ("", 422, "JSON object"),
    ]
    taking_json = [
        (path, method)
        for method, path, operation in operations
        if "application/json" in operation.get("requestBody", {}).get("content", ())
    ]
    assert len(taking_json) >= 6
    for route in taking_json:
        for body, status, cause in bodies:
            said = detail(send(service, body, *route), status)
            assert cause in said and len(said) < 1000, route
    assert "Content-Type" in detail(service.http.post("/v1/tokens", content="{}"), 422)


@pytest.mark.parametrize(
    ("key", "make", "status", "cause"),
    [
        ("matrix", lambda: json.dumps([[None] * 9] * 9), 422, "finite number"),
        ("matrix", lambda: json.dumps([[None] * SIZE] * SIZE), 422, "finite number"),
        ("matrix", lambda: json.dumps([[0] * SIZE] * SIZE + [[0]]), 422, "equal length"),
        ("matrix", lambda: repeated("[]", MIB), 422, "equal length"),
        ("matrix", lambda: repeated("0", MIB), 422, "equal length"),
        ("matrix", lambda: repeated("[0,0]", MIB), 422, "must be 700 × 700"),
        ("matrix", lambda: repeated(repeated("0", 4000), 3001), 413, "12,000,000 cells"),
        ("matrix", lambda: "[" * MIB + "]" * MIB, 422, "nested too deeply"),
        ("matrix", lambda: repeated("0", MIB)[:-1], 422, "not a valid JSON"),
        ("edges", lambda: repeated("[]", MIB), 422, "pairs of channel names"),
        ("edges", lambda: json.dumps([["x0", "a" * MIB]]), 422, "pairs of channel names"),
        ("edges", lambda: json.dumps([["x0", f"y{at}"] for at in range(10**5)]), 422, "50,000"),
        ("edges", lambda: json.dumps([["x0", f"{at:9999}"] for at in range(600)]), 422, "in all"),
        ("edges", lambda: repeated('["x0","q"]', 10**5), 422, "names 'q'"),
    ],
)
def test_a_bad_truth_is_refused_by_its_cause(service, wide, key, make, status, cause):
    assert cause in detail(send(service, job(wide, f'{{"{key}": {make()}}}')), status)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"channels": ["X1"] * 2001}, "limit is 2,000"),
        ({"lags": "[" * 5000}, "lags"),
        ({"model": "m" * 100_000}, "Choose from"),
        ({"forbid": [None] * 100_000}, "forbid, item 1"),
    ],
)
def test_a_long_setting_gets_a_short_answer(service, wide, settings, cause):
    said = detail(send(service, json.dumps({"dataset_id": wide, "settings": settings})), 422)
    assert cause in said and len(said) < 1000 and "forbid.1" not in said


@pytest.mark.parametrize(
    "make",
    [
        lambda: {"matrix": GRAPH.astype(int).tolist()},
        lambda: {"matrix": (GRAPH * -1e-7).tolist(), "edges": None},
        lambda: {"matrix": [GRAPH.tolist()] * 2},
        lambda: {
            "edges": [[NAMES[source], NAMES[target]] for target, source in np.argwhere(GRAPH)]
        },
    ],
)
def test_a_large_truth_is_stored_small_and_whole(service, wide, make):
    body = job(wide, json.dumps(make())).replace('"model": "var"', '"max_lag": 1, "device": "gpu"')
    assert len(body) > MIB
    job_id = send(service, body).json()["id"]
    ((stored,),) = service.sql(f"SELECT truth FROM jobs WHERE id = '{job_id}'")
    service.client.delete_job(job_id)
    assert len(stored) < len(body) / 10
    aligned = Truth.parse(json.loads(stored)).aligned(Outline(NAMES, NAMES, []), NAMES)
    assert (aligned == GRAPH).all()
    assert "Unknown key of a truth" in detail(send(service, job(wide, stored)), 422)


def test_large_bodies_at_once_take_turns(service, wide):
    body = job(wide, json.dumps({"matrix": [[None] * SIZE] * SIZE}))
    with ThreadPoolExecutor(4) as pool:
        assert {*pool.map(lambda _: send(service, body).status_code, range(8))} - {503} == {422}


def test_a_join_looks_up_all_its_ids_before_any_work(service, wide):
    def join(**body):
        return service.http.post("/v1/datasets/join", json=body)

    assert "'gone'" in detail(join(ids=[wide] * 9999 + ["gone"]), 404)
    assert "255 characters" in detail(join(ids=[wide], labels=["a" * 256]), 422)


def test_a_reread_refuses_a_long_list_before_any_work(service, wide):
    body = {"options": {"exclude": ["X1"] * 2001}}
    assert "2,000" in detail(service.http.post(f"/v1/datasets/{wide}/reread", json=body), 422)


NAME = st.text('[]",\\ é', max_size=4)
CELL = st.sampled_from([0, 1, 0.0, -2.5e-9, True, False])
SHAPE = st.lists(st.integers(1, 5), min_size=2, max_size=3)


@given(st.lists(st.tuples(NAME, NAME), min_size=20), SHAPE, st.data(), st.sampled_from([None, 1]))
def test_batches_give_what_reading_the_whole_gives(edges, shape, data, indent):
    from gclab_api import large_truth

    cells = st.lists(CELL, min_size=int(np.prod(shape)), max_size=int(np.prod(shape)))
    matrix = np.array(data.draw(cells), dtype=object).reshape(shape).tolist()
    for key, value in (("edges", edges), ("matrix", matrix)):
        body = json.dumps({"truth": {key: value}}, indent=indent).encode()
        for batch_bytes in range(90, 130):
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(large_truth, "BATCH_BYTES", batch_bytes)
                found = large_truth.read(body, large_truth.find(body))
            assert Truth.parse({key: found}).packed() == Truth.parse({key: value}).packed()
