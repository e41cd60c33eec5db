from dataclasses import replace

import numpy as np
import pytest
import torch

import gccore
from benchmarks.plain import PlainMLP
from gccore.networks import sizing
from gccore.networks.optimiser import Adam
from gccore.networks.pace import Pace
from tests.gccore.networks.members import (
    CHANNELS,
    LAGS,
    ONE_GRAPH,
    STRENGTHS,
    TARGETS,
    block,
    forecast,
)


def twins(plain):
    """The plain network's parameters, under the engine's names."""
    named = {"input": plain.layers[0].weight, "bias": plain.layers[0].bias}
    for number, layer in enumerate(plain.layers[1:], start=1):
        named |= {f"weight{number}": layer.weight, f"bias{number}": layer.bias}
    return named | dict(plain.named_parameters(recurse=False))


@pytest.mark.parametrize("preset", [None, "paper"])
@pytest.mark.parametrize("name", ["var", "cmlp", "cmlp_s", "cmlpwf", "cmlpwf_s"])
def test_a_members_loss_and_gradients_equal_a_plain_networks(name, preset):
    model, params, batch = block(name, preset=preset)
    losses = model.loss(params, batch)
    losses.sum().backward()
    for member, (target, strength) in enumerate(zip(TARGETS, STRENGTHS, strict=True)):
        plain = PlainMLP(model.recipe, CHANNELS).double()
        assert twins(plain).keys() == params.keys()
        for key, twin in twins(plain).items():
            twin.data = params[key][member].detach().reshape(twin.shape)
        loss = (
            plain(batch.inputs) - batch.present[target]
        ).square().mean() + strength * plain.penalty()
        loss.backward()
        torch.testing.assert_close(losses[member], loss)
        for key, twin in twins(plain).items():
            torch.testing.assert_close(params[key].grad[member].flatten(), twin.grad.flatten())


@pytest.mark.parametrize("name", ["clstm", "clstm_s"])
def test_the_batched_lstm_and_its_gradients_equal_torchs(name):
    model, params, batch = block(name, preset="paper")
    units, layers = model.recipe.hidden_units, model.recipe.layers
    in_torchs_order = torch.arange(4 * units).view(4, units)[[0, 1, 3, 2]].flatten()
    plain = torch.nn.LSTM(CHANNELS, units, layers, batch_first=True).double()

    def plain_forecast(member):
        weights = {}
        for layer in range(layers):
            ours = (f"weight{layer}", f"bias{layer}") if layer else ("input", "bias")
            theirs = ("weight_ih", "bias_ih", "weight_hh")
            for key, twin in zip((*ours, f"recurrent{layer}"), theirs, strict=True):
                weights[f"{twin}_l{layer}"] = params[key][member][in_torchs_order].squeeze()
            weights[f"bias_hh_l{layer}"] = torch.zeros(4 * units).double()
        hidden, _ = torch.func.functional_call(plain, weights, batch.inputs.flip(1))
        by_lag = hidden.flip(1).reshape(-1, LAGS * units)
        return by_lag @ params["output"][member] + params["output_bias"][member]

    both = forecast(model, params, batch), torch.stack([*map(plain_forecast, range(3))])
    torch.testing.assert_close(*both)
    gradients = [torch.autograd.grad(each.square().sum(), [*params.values()]) for each in both]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("name", [name for name in ONE_GRAPH if name != "auto"])
def test_a_source_with_zero_weights_or_a_closed_gate_cannot_change_the_forecast(name):
    model, params, batch = block(name)
    changed = replace(batch, inputs=batch.inputs + 3 * torch.eye(CHANNELS)[1])
    assert not torch.allclose(forecast(model, params, batch), forecast(model, params, changed))
    params["source_gate" if model.recipe.gated else "input"].data[..., 1] = 0
    assert torch.equal(forecast(model, params, batch), forecast(model, params, changed))


def test_each_member_takes_torchs_adam_steps_at_its_own_rate():
    rates = torch.tensor([0.1, 0.001])
    ours = torch.ones(2, 5)
    theirs = [torch.ones(5, requires_grad=True) for _ in rates]
    batched = Adam({"weight": ours}, rates)
    groups = zip(theirs, rates.tolist(), strict=True)
    plain = torch.optim.Adam([{"params": [param], "lr": rate} for param, rate in groups])
    gradients = torch.randn(20, 2, 5, generator=torch.Generator().manual_seed(0))
    for step, gradient in enumerate(gradients, start=1):
        batched.step((gradient,), *Pace.at(step, 1.0, 1.0)[:2])
        theirs[0].grad, theirs[1].grad = gradient
        plain.step()
    torch.testing.assert_close(ours, torch.stack(theirs))


def test_a_member_does_not_depend_on_its_block_or_part(driven, monkeypatch):
    together = gccore.fit(driven, model="cmlp_s", epochs=10)
    monkeypatch.setattr(sizing, "BLOCK_WEIGHTS", 400)
    monkeypatch.setattr(sizing, "PART_COST", 1)
    assert len(gccore.plan(gccore.read(driven), gccore.Settings(model="cmlp_s"))) > 3
    apart = gccore.fit(driven, model="cmlp_s", epochs=10)
    np.testing.assert_allclose(apart.scores, together.scores, atol=1e-3)
