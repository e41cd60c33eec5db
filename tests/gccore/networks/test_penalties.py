from dataclasses import replace

import numpy as np
import pytest
import torch

import gccore
from gccore.data.lagged import Standardised
from gccore.evaluation import simulate
from gccore.models.catalog import resolve
from gccore.networks import gates, proximal
from gccore.networks.batches import DeviceRows
from gccore.networks.ensemble import Ensemble, Members
from tests.gccore.networks.members import CHANNELS, LAGS, STRENGTHS, block, forecast

KINDS = ["group", "sparse_group", "hierarchical"]
FORMULAS = {  # of one source's weights, (unit, lag)
    "group": lambda w: w.norm(),
    "sparse_group": lambda w: 0.3 * w.norm() + 0.7 * sum(w[:, k].norm() for k in range(LAGS)),
    "hierarchical": lambda w: sum(w[:, k:].norm() for k in range(LAGS)),
}


def with_penalty(name, kind):
    return block(name, penalty=kind, alpha=0.3 if kind == "sparse_group" else None)


def penalty(model, params):
    return model.penalty(params, model.input_weight(params))


@pytest.mark.parametrize("kind", KINDS)
def test_a_penalty_equals_its_formula(kind):
    model, params, _ = with_penalty("cmlp", kind)
    totals = [
        sum(FORMULAS[kind](w[..., source]) for source in range(CHANNELS)) for w in params["input"]
    ]
    torch.testing.assert_close(penalty(model, params), STRENGTHS * torch.stack(totals))


@pytest.mark.parametrize("kind", KINDS)
def test_on_gates_it_acts_on_the_lags(kind):
    model, params, _ = with_penalty("clstmwf", kind)
    formula = (lambda q: q.abs().sum()) if kind == "group" else FORMULAS[kind]
    by_lag = torch.stack([formula(gate[None]) for gate in params["lag_gate"]])
    expected = STRENGTHS * (params["source_gate"].abs().sum(dim=1) + by_lag)
    torch.testing.assert_close(penalty(model, params), expected)


@pytest.mark.parametrize("name", ["var", "cmlp_s", "cmlpwf_s"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_proximal_map_minimises_distance_plus_penalty(name, kind):
    model, params, _ = with_penalty(name, kind)
    step, generator = torch.tensor([2.0, 30.0, 3.0]), torch.Generator().manual_seed(1)

    def objective(point):
        distance = sum((point[key] - params[key]).square().flatten(1).sum(1) for key in params)
        return distance / 2 + step * penalty(model, point)

    best = model.shrink(params, step)
    moved = [key for key in params if best[key] is not params[key]]
    for _ in range(100):
        near = {
            key: best[key] + 1e-3 * torch.randn(best[key].shape, generator=generator)
            for key in moved
        }
        assert (objective(best | near) > objective(best)).all()


def test_proximal_var_meets_the_group_lassos_optimality_conditions():
    series, strength = simulate.var(300, channels=6)[0], 0.15
    recipe = resolve(
        gccore.Settings(model="var", max_lag=3, optimiser="proximal"), series.outline()
    )
    lagged, ones = Standardised(series).lagged(3), torch.ones(6)
    design = DeviceRows.on(torch.device("cpu"), lagged)
    model = Ensemble(
        recipe, Members(torch.arange(6), 0.03 * ones, strength * ones, torch.ones(6, 6))
    )
    params = model.start(0, design)
    proximal.train(model, params, design, torch.as_tensor(lagged.rows), 0, lambda share: None)

    weight, past = params["input"][:, 0].numpy(), lagged.inputs(lagged.rows)
    fitted = np.einsum("tls,rls->rt", weight, past) + params["bias"].numpy().T
    pull = 2 * np.einsum("rt,rls->tsl", lagged.values[lagged.rows] - fitted, past) / len(past)
    groups = weight.transpose(0, 2, 1)
    norms = np.linalg.norm(groups, axis=2)
    active = norms > 0
    assert 6 < active.sum() < 30
    np.testing.assert_allclose(
        pull[active], strength * groups[active] / norms[active, None], atol=2e-3
    )
    assert np.linalg.norm(pull[~active], axis=1).max() <= strength


@pytest.mark.parametrize("model", ["lekvar", "cmlp_s", "cmlpwf_s", "clstm_s"])
def test_proximal_gradient_gives_exact_zeros(driven, model):
    result = gccore.fit(
        driven, model=model, optimiser="proximal", epochs=100, penalties=0.2, max_lag=2
    )
    assert result.scores[0, 1] > 0.1
    assert result.scores[0, 2] == 0 and np.isnan(result.lags[0, 2])


@pytest.mark.parametrize("activation", ["sigmoid", "relu"])
@pytest.mark.parametrize("normalise", [False, True])
def test_gates_can_shrink_for_free_only_without_weight_normalisation(
    activation, normalise, monkeypatch
):
    """Section 7. ReLU passes a change of scale on, so any later layer could undo it too."""
    model, params, batch = block("cmlpwf", activation=activation)
    if not normalise:
        model.network = replace(model.network, normalise=False)
        monkeypatch.setattr(gates, "safe_sqrt", torch.ones_like)
    undoings = [{"input": 100.0}]
    if activation == "relu":
        undoings += [
            {"bias": 0.01, "weight1": 100.0},
            {"bias": 0.01, "bias1": 0.01, "weight2": 100.0},
        ]
    for undoing in undoings:
        factors = {"source_gate": 0.1, "lag_gate": 0.1, **undoing}
        shrunk = {key: factors.get(key, 1) * value for key, value in params.items()}
        torch.testing.assert_close(penalty(model, shrunk), 0.1 * penalty(model, params))
        before, after = (forecast(model, each, batch) for each in (params, shrunk))
        if normalise:
            assert (after.std(dim=1) < 0.05 * before.std(dim=1)).all()
        else:
            torch.testing.assert_close(after, before)
