"""Plot the first paper's EEG study from results that `gclab fit --out` wrote."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from gccore import Result

ONSET_SECONDS = 340


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="result.json files")
    parser.add_argument("--plot", type=Path, default=Path("benchmarks/results/eeg.png"))
    asked = parser.parse_args()
    figure, axes = plt.subplots(
        2, len(asked.results), figsize=(10, 5), sharex=True, squeeze=False, layout="constrained"
    )
    for path, (into, out_of) in zip(asked.results, axes.T, strict=True):
        result = Result.load(path)
        t3, f7 = map(result.channels.index, ("T3", "F7"))
        starts, stops = (
            np.array([w[key] for w in result.windows]) for key in ("start_time", "stop_time")
        )
        middles, sources = (starts + stops) / 2, np.array([w["scores"][t3] for w in result.windows])
        sources[:, t3] = 0
        ranks, before = 1 + (sources > sources[:, [f7]]).sum(axis=1), stops <= ONSET_SECONDS
        nets = result.outflow - result.inflow
        flow_ranks = 1 + (nets > nets[:, [t3]]).sum(axis=1)
        reached = [sum(edge["source"] == "T3" for edge in w["edges"]) for w in result.windows]
        print(f"{result.settings['model']}: {len(starts)} windows.")
        print(f"F7 is first in {(ranks[before] == 1).sum()} of {before.sum()} before the seizure.")
        print("From then on (start, F7's rank, T3's rank by net flow, channels that T3 drives):")
        print(np.column_stack([starts, ranks, flow_ranks, reached])[~before].astype(int).tolist())
        print(f"Before, T3 drives a median of {np.median(np.array(reached)[before]):g} channels.")
        into.plot(
            middles,
            np.delete(sources, f7, axis=1).max(axis=1),
            color="0.6",
            label="strongest other source",
        )
        into.plot(middles, sources[:, f7], color="#0072B2", label="F7")
        into.set(title=result.settings["model"], ylabel="score into T3")
        out_of.plot(
            middles, np.delete(nets, t3, axis=1).max(axis=1), color="0.6", label="largest other"
        )
        out_of.plot(middles, nets[:, t3], color="#D55E00", label="T3")
        out_of.set(xlabel="seconds (dashed: seizure onset)", ylabel="net flow (nats)")
        for panel in (into, out_of):
            panel.axvline(ONSET_SECONDS, color="black", linestyle="--", linewidth=0.8)
            panel.set_ylim(top=1.25 * panel.get_ylim()[1])
            panel.legend(frameon=False, loc="upper left", ncols=2)
    figure.savefig(asked.plot, dpi=100)


if __name__ == "__main__":
    main()
