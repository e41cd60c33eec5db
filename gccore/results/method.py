"""What was done to test a graph's edges. The methods paragraph is written from it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Method:
    test: str | None = None  # the name of the EdgeTest, or None if no pair could be tested
    hc3: bool = False  # its errors allowed for a changing variance
    # Those of the F test: classical, hc3, hac, or cautious for the less sure of the first two.
    errors: str | None = None
    hac_lags: int | None = None
    extra_lag: bool = False  # one more lag was conditioned on, for a unit root
    zero_sum: bool = False  # it allowed for channels that sum to a constant
    nuisances: list[str] = field(default_factory=list)  # what it found, and removed first
    stride: int = 1  # it used one row in this many
    outliers: int = 0  # the samples that were left out before the fit
    filled: int = 0  # the missing values that were forecast from their channel's past
    horizon: int | None = None  # the longest delay that the classifier looked for, if it was asked
    mechanisms: bool = False  # the likely edges' strengths came from their targets' mechanisms
    # What a comparison of states relabelled: "repeats" (whole trials or runs), or "blocks".
    relabelled: str | None = None
