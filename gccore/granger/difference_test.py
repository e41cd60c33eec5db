"""Whether a source's effect on a target differs between states.

The null model is one graph for all states, non-linear terms included, so that a curve which the
states only visit in different places is no difference. Beside it every source gets, in each state
but the largest, its own slope at each lag, and its own bend too if that state has rows enough. A
source's are tested together, given all the others, with errors that let each state have its own
power.

Those errors are the rows'. `relabelling.py` asks whether a difference also holds over the trials,
from the pulls that this test gives beside its p-values.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse, special

from gccore.base.algebra import NEGLIGIBLE, orthonormal, outside
from gccore.base.arrays import Array
from gccore.base.caps import MOST_SLOPES
from gccore.data.lagged import FEWEST_ROWS, Standardised
from gccore.granger.edge_test import EdgeTest, Evidence, Hypothesis, UntestableError
from gccore.granger.greedy import LENIENCE, TargetModel
from gccore.granger.relabelling import Pulls
from gccore.granger.repeats import Blocks
from gccore.granger.terms import Inputs
from gccore.linear.sample import MOST_NONLINEAR_ROWS, Sample
from gccore.prepare.diagnostics import Diagnosis
from gccore.results.notes import Note
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import Progress

# A state's rows for each channel and lag: to be compared, and to have its bends compared too.
# The first is tuned on states that differ only in power, seeds 0 to 99.
ROWS_FOR_SLOPES, ROWS_FOR_BENDS = 1.5, 6
MOST_TERM_VALUES = 20_000_000  # rows × coefficients; past this, the larger states are thinned


class DifferenceTest(EdgeTest):
    """Its null hypothesis is that a source has the same effect in every state."""

    name = "Wald"

    def __init__(
        self,
        data: Standardised,
        max_lag: int,
        diagnosis: Diagnosis,
        state: Array,
        names: list[str],
        blocks: Blocks | None = None,
    ) -> None:
        """state is (sample,): a place in `names`, or -1 where the state is not known.

        The blocks are given to the test of a single target, so that all targets have the same.
        """
        super().__init__(data, max_lag, diagnosis)
        self._names, self._labels = np.array(names), state
        self._state = np.where(data.is_row(diagnosis.own_lags), state, -1)
        self._counts = np.bincount(self._state[self._state >= 0], minlength=len(names))
        self._inputs = len(data.nodes) * max_lag
        self._needed = max(FEWEST_ROWS, int(np.ceil(ROWS_FOR_SLOPES * self._inputs)))
        self.comparable = self._counts >= self._needed  # (state,)
        self.blocks = blocks or Blocks.of(data.series, np.where(self.comparable[state], state, -1))

    def on(self, data: Standardised) -> "DifferenceTest":
        states = self._labels, [*self._names], self.blocks
        return DifferenceTest(data, self.max_lag, self.diagnosis, *states)

    def notes_on_omissions(self) -> list[Note]:
        """Which states and channels are left out of the comparison, and why."""
        notes = [
            Note.of("short condition", conditions=[name], rows=rows, needed=self._needed)
            for name, rows in zip(self._names.tolist(), self._counts, strict=True)
            if rows < self._needed
        ]
        filtered, nodes = self.diagnosis.filtered, np.array(self.data.nodes)
        left_out = {
            "filtered, not compared": filtered,
            "untestable, not compared": self.diagnosis.untestable & ~filtered,
        }
        return notes + [
            Note.of(kind, channels=nodes[it]) for kind, it in left_out.items() if it.any()
        ]

    def _evidence(self, hypothesis: Hypothesis, progress: Progress) -> Evidence:
        self._require_room()
        own_lags, compared = self.diagnosis.own_lags, np.flatnonzero(self.comparable)
        rows, stride = _thinned(self._state, compared, self._inputs)
        state = self._state[rows]
        sample = Sample.of_rows(self.data, own_lags, rows, stride, linear=False, labels=state)
        counts = np.bincount(state, minlength=len(self._names))
        bends = counts >= ROWS_FOR_BENDS * self._inputs
        order = np.argsort(-counts, kind="stable")[: len(compared)]
        inputs, member = Inputs(sample, self.max_lag), state == order[:, None]
        p_values, pulls = _p_values_and_pulls(
            inputs, member, bends[order], self.blocks.sums(rows), hypothesis, own_lags, progress
        )
        notes = []
        if (straight := self.comparable & ~bends).any():
            notes.append(Note.of("only slopes", conditions=self._names[straight]))
        evidence = self._on(sample, hypothesis)
        method = replace(evidence.method, hc3=True)
        found = pulls._asdict()
        return replace(evidence, p_values=p_values, method=method, notes=notes, measures=found)

    def _require_room(self) -> None:
        slopes = self.comparable.sum() * self._inputs
        if len(self._names) < 2:
            raise UntestableError("one condition")
        if self.comparable.sum() < 2:
            raise UntestableError("short conditions")
        if slopes > MOST_SLOPES:
            raise UntestableError("too many slopes", slopes=slopes, limit=MOST_SLOPES)


def _thinned(state: Array, compared: Array, inputs: int) -> tuple[Array, int]:
    """The rows to use, and the step of the grid that they lie on.

    Each state is thinned on its own, so that a large one never costs a small one its rows.
    """
    by_state = sorted((np.flatnonzero(state == at) for at in compared), key=len)
    room = min(MOST_NONLINEAR_ROWS, MOST_TERM_VALUES // (2 * inputs * len(compared)))
    fewest = max(FEWEST_ROWS, 2 * inputs)
    kept, stride = [], 0
    for done, rows in enumerate(by_state):
        share = max(room // (len(by_state) - done), 1)
        step = max(min(-(-len(rows) // share), len(rows) // fewest), 1)
        if step > 1 and len(rows) // step < ROWS_FOR_BENDS * inputs <= len(rows) // (step - 1):
            step -= 1  # a little past its share, so as to keep its bends
        stride = stride or step
        # The smallest state sets the grid, and the others take as many of its points as they may.
        on_grid = rows[rows % stride == 0]
        if len(on_grid) < min(fewest, len(rows)) * 0.9:  # its samples keep step with the grid
            on_grid, stride = rows, 1
        kept.append(on_grid[:: max(step // stride, 1)])
        room -= len(kept[-1])
    return np.sort(np.concatenate(kept)), stride


def _p_values_and_pulls(
    inputs: Inputs,
    member: Array,
    bends: Array,
    by_block: sparse.csr_array,
    hypothesis: Hypothesis,
    own_lags: int,
    progress: Progress,
) -> tuple[Array, Pulls]:
    """member is (state, row), with the largest state first. bends (state,) says which have any.

    Each state has its own terms at every lag, so that a difference at a lag which the user ruled
    out is not put down to its neighbours. Only the hypothesis's are tested. The pulls are
    (target, source, block, term), with a slope at each of those lags and then a bend or 0.
    """
    sample, lags, channels = inputs.sample, inputs.lags, len(inputs.sample.values)
    slopes = inputs.raw.reshape(channels, lags, -1)
    both = np.concatenate([slopes, np.sqrt(1 + np.square(slopes))], axis=1)
    features = [both if bent else slopes for bent in bends]
    in_all_states = sample.nuisance.remove(np.vstack([*features[0], member[1:]]))
    shared = orthonormal(in_all_states)
    on_shared = _influence(in_all_states)[: -len(member[1:])].reshape(channels, -1, inputs.rows)
    on_shared = on_shared[:, np.isin(np.arange(on_shared.shape[1]) % lags + 1, hypothesis.lags)]
    by_state = np.concatenate(
        [ours * inside for ours, inside in zip(features[1:], member[1:], strict=True)], axis=1
    )
    tested = np.isin(np.arange(by_state.shape[1]) % lags + 1, hypothesis.lags)
    by_state = outside(sample.nuisance.remove(by_state.reshape(-1, inputs.rows)), shared)
    common = _influence(by_state)  # before any target's own terms
    common_leverage = np.einsum("cr,cr->r", common, by_state) + np.square(shared).sum(axis=0)
    # A variance from a small state's few rows is itself uncertain, which an F allows for and a
    # chi-square does not. Satterthwaite's rule pools the states; two rows count as one, since the
    # variance is estimated from products.
    shares = (1 + bends[1:]) / (1 + bends[1:]).sum()
    degrees_of_freedom = 1 / (np.square(shares) / (member[1:].sum(axis=1) / 2)).sum()

    shape = *hypothesis.pairs.shape, by_block.shape[0], 2 * len(hypothesis.lags)
    values, variances = np.zeros(shape, np.float32), np.zeros(shape[:3], np.float32)
    leverages = np.broadcast_to(_by_block(on_shared, by_block)[1].astype(np.float32), shape[:3])

    def of_target(at: int, _: object) -> Array:
        model = TargetModel(inputs, int(hypothesis.targets[at]), own_lags)
        model.grow(LENIENCE)
        own = orthonormal(outside(model.beyond_nuisance, shared) * np.sqrt(inputs.rows))
        # The target's own few directions change the common solution by a term of low rank.
        taken = common @ own.T
        apart = own - taken.T @ by_state
        own_influence = np.linalg.pinv(apart @ apart.T, 1e-9, hermitian=True) @ apart
        influence = common - taken @ own_influence
        pooled = outside(outside(model.residual, shared), own)
        by_row = on_shared * _with_its_curves(pooled, model, shared)[:, None]
        sums, variances[at] = _by_block(by_row, by_block)
        values[at, ..., : sums.shape[2]] = sums
        left = pooled - (common @ pooled) @ by_state - (own_influence @ pooled) @ apart
        leverage = common_leverage + (own_influence * apart).sum(axis=0) + sample.nuisance.leverage
        influence = influence.reshape(channels, -1, inputs.rows)[:, tested]
        weights = influence @ pooled
        influence *= left / (1 - leverage.clip(max=0.9))
        spread = np.linalg.pinv(influence @ influence.swapaxes(1, 2), hermitian=True)
        chi_square = np.einsum("sa,sab,sb->s", weights, spread, weights) / sample.nuisance.inflation
        count = tested.sum()
        return np.asarray(special.fdtrc(count, degrees_of_freedom, chi_square / count))

    p_values = np.array(map_on_cores(of_target, range(len(hypothesis.targets)), progress))
    return p_values, Pulls(values, variances, leverages)


def _with_its_curves(residual: Array, model: TargetModel, shared: Array) -> Array:
    """(source, row): the residual, with what the curves of that source took from it put back.

    Where a source is louder in one state, a curve can give each state a slope of its own. The
    difference would then be gone from the pulls.
    """
    inputs, sample = model.inputs, model.inputs.sample
    residuals = np.tile(residual, (len(sample.values), 1))
    curves = [term for term in model.terms if term.kind in ("coarse", "fine")]
    for source in {term.inputs[0] // inputs.lags for term in curves}:
        ours = inputs.columns([it for it in curves if it.inputs[0] // inputs.lags == source])
        basis = orthonormal(outside(sample.nuisance.remove(ours), shared))
        residuals[source] += basis @ sample.values[model.target, sample.rows] @ basis
    return residuals


def _influence(variables: Array) -> Array:
    """(variable, row): each row's influence on each coefficient of a regression on them."""
    ridge = NEGLIGIBLE * variables.shape[1] * np.eye(len(variables))
    return np.asarray(np.linalg.inv(variables @ variables.T + ridge) @ variables)


def _by_block(by_row: Array, by_block: sparse.csr_array) -> tuple[Array, Array]:
    """From (source, term, row), once its terms are made orthonormal over the rows.

    These are its sums (source, block, term), and each block's share of its squares (source, block).
    """
    energies, axes = np.linalg.eigh(by_row @ by_row.mT)
    kept = energies > NEGLIGIBLE * energies[:, -1:]
    white = (axes / np.sqrt(np.where(kept, energies, np.inf))[:, None]).mT @ by_row
    sums = (white.reshape(-1, white.shape[2]) @ by_block.T).reshape(*white.shape[:2], -1)
    squares = np.einsum("str,str->sr", white, white) @ by_block.T
    return sums.mT, squares / kept.sum(axis=1, keepdims=True).clip(1)
