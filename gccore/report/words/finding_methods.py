"""The sentences of the methods paragraph on predictors and leaders."""

from collections.abc import Iterator

from gccore.results.result import Result


def on_predictors_and_leaders(result: Result) -> Iterator[str]:
    """A result of format 1 or 2 has neither."""
    over = " over the subjects" * result.is_of_a_population
    if result.has("probabilities") and result.has("predictor_p_values"):
        yield (
            f"Predictors were the pairs that were no edges, but passed the Granger test{over}, "
            "with Benjamini-Hochberg control among those pairs at the same rate."
        )
    if any(graph.flows for _, graph in result.graphs()):
        yield (
            "A channel's net flow is the sum of its outgoing strengths less that of its incoming "
            "ones, each less its bias. Leaders were called by a one-sided "
            f"{'t' if over else 'z'} test of it{over}, with Benjamini-Hochberg control over the "
            "channels."
        )
    if result.has("reversal_p_values"):
        test = "a t test" + over if over else "a signed-rank test over pieces of the series"
        yield (
            "Where the channels could be mixed or filtered, a predictor or a leader also had to "
            f"lead by more than in the time-reversed series (Haufe et al., 2013), by {test}."
        )
    if result.leader_contrasts:
        how = "by the same contrasts" if over else "by that permutation test and by Cochran's Q"
        yield f"Net flows were compared {how}, as a family of their own."
