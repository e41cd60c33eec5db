"""The error rate and the power of the edge tests, at their defaults. Run it again to resume."""

import argparse
from functools import partial
from typing import Any

import numpy as np

from benchmarks import systems
from benchmarks.cells import cell, print_table
from gccore import Settings
from gccore.analysis import Analysis
from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.pipeline.one_graph import ChooseLag, RunEdgeTest
from gccore.results.measures import benjamini_hochberg

FIRST_SEED = 1000  # nothing was tuned on these


def call_edges(series: Series, **given: Any) -> dict[str, Array]:
    """The test alone: the parts of a fit that choose the lag and test, without the training."""
    analysis = Analysis(series, Settings(call_by="test", **given))
    part, *_ = analysis.plan()
    if isinstance(part, ChooseLag):
        part, *_ = analysis.plan([(part, analysis.run(part))])
    test = RunEdgeTest(share=1, start=0, stop=len(series.channels), chosen=part.chosen)
    found = analysis.run(test).found.measures
    return found | {"called": benjamini_hochberg(found["p_values"]) <= analysis.settings.fdr}


def one_run(system: Any, seed: int, **settings: Any) -> list[float]:
    made = system(np.random.default_rng(seed))
    series, truth = made if isinstance(made, tuple) else (made, np.eye(len(made.channels)) > 0)
    found, others = call_edges(series, **settings), ~np.eye(len(truth), dtype=bool)
    called = found["called"]
    return [
        (called & ~truth).sum() / max(1, called.sum()),
        (called & truth).sum() / max(1, (truth & others).sum()),
        np.isfinite(found["p_values"][others]).mean(),
        called.sum(),
        (found["time_reversal"][called] == 1).sum(),
    ]


def measure(system: Any, seeds: int, settings: dict[str, Any]) -> dict[str, float]:
    runs = [one_run(system, FIRST_SEED + seed, **settings) for seed in range(seeds)]
    return dict(
        zip(["fdr", "power", "tested", "called", "pass"], np.mean(runs, axis=0), strict=True)
    )


def figures(name: str, system: Any, seeds: int, **settings: Any) -> dict[str, Any]:
    key = "-".join(map(str, [name, seeds, *settings.values()]))
    return cell(f"edges/{key}", partial(measure, system, seeds, settings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200, help="a quarter as many with edges")
    seeds = parser.parse_args().seeds

    def edgeless(name: str) -> list[str]:
        both = [figures(name, systems.EDGELESS[name], seeds, model=m) for m in ("auto", "var")]
        return [name, *(f"{run['fdr']:.1%}" for run in both), f"{both[0]['tested']:.0%}"]

    def with_edges(name: str) -> list[str]:
        measured = partial(figures, name, systems.WITH_EDGES[name], seeds // 4)
        runs = [measured(model="auto"), measured(model="var"), measured(model="var", max_lag=3)]
        passing = runs[0]["pass"] / max(runs[0]["called"], 1e-9)
        return [name, *(f"{run['fdr']:.2f} / {run['power']:.2f}" for run in runs), f"{passing:.0%}"]

    header = ["System", "`auto`", "`var`", "Pairs that `auto` tested"]
    print_table("Runs that call any edge", header, map(edgeless, systems.EDGELESS))
    header = [
        "System",
        "`auto`",
        "`var`",
        "`var`, `max_lag=3`",
        "`auto`'s edges that pass reversal",
    ]
    print_table("False discovery rate / power", header, map(with_edges, systems.WITH_EDGES))
    mixing = figures("Mixed", systems.mixed, seeds // 4, model="auto")
    print(
        f"\nMixed sources: {mixing['called']:.1f} edges called; {mixing['pass']:.1f} pass reversal."
    )


if __name__ == "__main__":
    main()
