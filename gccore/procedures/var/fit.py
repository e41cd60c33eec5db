"""Where the fit of `var` departs from that of the paper's other models."""

from gccore.inference import lag_choice
from gccore.inference.diagnostics import Diagnosis
from gccore.inference.f_test import FTest
from gccore.inference.reversal import ReversibleTest
from gccore.procedures.paper.fit import GridFit


class VARFit(GridFit):
    has_own_signs = True  # those of its coefficients

    def choose_lag(self) -> int:
        return lag_choice.by_bic(self.data, self.recipe.max_lag)

    def choose_test(self, diagnosis: Diagnosis) -> ReversibleTest:
        """Only the score test can allow for channels that sum to a constant."""
        if diagnosis.leaks.any():
            return super().choose_test(diagnosis)
        return FTest(self.data, self.recipe.max_lag, diagnosis)

    def targets_per_test_part(self) -> int:
        return len(self.recipe.nodes)  # one regression serves them all
