import mne
import numpy as np
import pandas as pd
import pytest

import gccore
from benchmarks import heads
from gccore import InputError
from gccore.prepare.steps import prepared
from gccore.report.words import methods
from gccore.settings.preparation import Preparation

CAP = mne.channels.make_standard_montage("biosemi32")
VALUES = np.random.default_rng(0).normal(size=(33, 300))


@pytest.fixture
def raw():
    info = mne.create_info([*CAP.ch_names, "heart"], 100, ["eeg"] * 32 + ["ecg"])
    return mne.io.RawArray(VALUES.copy(), info, verbose="error").set_montage(CAP)


def after(data, **settings):
    return prepared(gccore.read(data), Preparation.parse(settings), [])


@pytest.mark.parametrize("reference", ["average", ["T7", "T8"], ["Cz"]])
def test_it_is_mnes_and_leaves_other_channels_alone(raw, reference):
    ours = after(raw, reference=reference)
    raw.set_eeg_reference(reference, verbose="error")
    assert [*ours.channels] == [name for name in raw.ch_names if name not in reference]
    np.testing.assert_allclose(ours.values.T, raw.get_data([*ours.channels]), atol=1e-12)
    assert "not applied to 'heart'" in " ".join(ours.notes)


@pytest.mark.parametrize("montage", ["biosemi32", "spherical_1005"])
def test_the_laplacian_is_mnes_by_the_files_positions_or_by_the_names(raw, montage):
    data = raw if montage == "biosemi32" else pd.DataFrame(VALUES.T, columns=raw.ch_names)
    radius, centre, _ = mne.bem.fit_sphere_to_headshape(raw.set_montage(montage).info)
    theirs = mne.preprocessing.compute_current_source_density(raw, (*centre, radius))
    ours = after(data, reference="Laplacian").values.T
    assert np.diag(np.corrcoef(ours[:32], theirs.get_data()[:32]), 32).min() > 0.999
    np.testing.assert_array_equal(ours[32], VALUES[32])


def test_the_average_is_of_all_electrodes_whichever_are_fitted(raw):
    ours = after(raw, reference="average", channels="Fp1,AF3").values.T
    np.testing.assert_allclose(ours, VALUES[:2] - VALUES[:32].mean(axis=0))
    result = gccore.fit(raw, reference="average", channels="Fp1,AF3")
    assert "referenced to the electrodes' average" in methods.paragraph(result)


@pytest.mark.parametrize(
    ("reference", "why"),
    [("laplacian", "positions of 9 or more electrodes"), ("avg", "may also be average")],
)
def test_one_that_cannot_be_had_is_refused(reference, why):
    with pytest.raises(InputError, match=why):
        gccore.fit(VALUES.T, reference=reference)


def test_predictors_are_tested_though_a_laplacians_channels_follow_from_each_other():
    series = heads.simulate(np.random.default_rng(2), 19, samples=5000).series
    assert gccore.fit(series, reference="laplacian").predictors
