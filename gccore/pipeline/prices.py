"""What a unit of each kind of work costs. The `estimates` modules count the units.

The prices are of one core of an AMD EPYC whose other core is busy, on seeds below 300 of
benchmarks/admission.py. That benchmark checks them on other seeds, so run it after any change to a
step's speed or memory.
"""

SECONDS: dict[str, float] = {
    # Of any fit
    "job": 0.029,
    "result_pair": 3.6e-06,
    "graph": 0.01,
    "value": 9.4e-08,
    # The choice of lag and the tests
    "term_tried": 2.6e-08,
    "target": 0.0046,
    "target_row": 4.4e-06,
    "pair": 0.00011,
    "scored_value": 1.6e-07,
    "scored_product": 9.5e-10,
    "regressed_value": 3.4e-07,
    "regressed_product": 2.3e-11,
    "inverted": 6.4e-11,
    "root": 6.8e-09,
    "compared": 8.3e-12,
    "relabelled_pull": 3e-07,
    # The classifier, strengths and spectra
    "judgement": 0.055,
    "judged_value": 1.7e-06,
    "judged_pair": 0.00011,
    "judged_pair_row": 1.4e-07,
    "measured_value": 6e-07,
    "measured_product": 1.8e-11,
    "spectrum": 2.1e-05,
    # The Bayesian regression
    "feature": 1.6e-07,
    "gram": 4.9e-12,
    "sweep": 6.5e-09,
    "swept_pair": 2.5e-06,
    # Training by the compiled step
    "block": 0.012,
    "read_out": 1.6e-08,
    "step": 3.3e-05,
    "member": 4.3e-07,
    "weight": 2e-09,
    "moment": 4.8e-11,
    "gathered": 2.2e-09,
    "weight_row": 5.2e-11,
    "screened_row": 6.9e-11,
    "later_row": 1.3e-10,
    "unit_row": 7.2e-10,
    # Training by autograd
    "slow_step": 0.00048,
    "slow_weight": 2.6e-08,
    "slow_weight_row": 6e-11,
    "slow_unit_row": 4.6e-09,
    "slow_input_row": 3.5e-10,
    "kernel_unit_row": 6e-10,
    "spilled_unit_row": 3.5e-09,
    # redcliff
    "history": 4e-06,
    "factor_step": 0.0029,
    "factor_row": 3e-06,
    "factor_weight": 5e-09,
    "factor_weight_row": 3.8e-12,
    "factor_unit_row": 2e-10,
}
BYTES: dict[str, float] = {
    # Of any fit
    "process": 4.5e8,
    "copy": 8,
    "label": 40,
    "value": 16,
    "sample": 60,
    "passing_value": 16,
    "searched_value": 150,
    "result_pair": 400,
    # The choice of lag and the tests
    "tested_value": 150,
    "reached_value": 170,
    "scored_value": 160,
    "scored_row": 8000,
    "regressed_value": 36,
    "regressed_row": 1200,
    "square": 64,
    "pull": 40,
    # The classifier, strengths and spectra
    "judged_value": 100,
    "judged_pair": 12_000,
    "judged_input": 16,
    "measured_value": 64,
    "spectrum": 2000,
    "spectrum_at_once": 18_000,
    # The Bayesian regression
    "gram": 20,
    "posterior": 64,
    "swept_pair": 24,
    "feature": 32,
    # Training
    "weight": 64,
    "activation": 20,
    "trained_value": 4,
    "score": 20,
    "history": 130,
}


def in_seconds(**amounts: float) -> float:
    return sum(SECONDS[name] * amount for name, amount in amounts.items())


def in_bytes(**amounts: float) -> float:
    return sum(BYTES[name] * amount for name, amount in amounts.items())
