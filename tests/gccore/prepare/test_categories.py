"""Columns of text, and numbers with no order, as channels."""

import io
import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

import gccore
from gccore.analysis import check, outline_from_json, resolve
from gccore.base import InputError
from gccore.data.series import Series
from gccore.pipeline.preparing import Prepared
from gccore.prepare.steps import prepared
from gccore.report.words.methods import paragraph
from gccore.settings.settings import Settings

WORDS = np.array(["rain", "sun", "fog"])


def diary(seed=0, rows=300, words=WORDS):
    """The weather drives the mood."""
    rng = np.random.default_rng(seed)
    weather, (sleep, mood) = rng.choice(3, rows, p=[0.3, 0.6, 0.1]), rng.normal(9, 1, (2, rows))
    mood[1:] += 2 * (weather[:-1] == 1)
    return pd.DataFrame({"sleep": sleep, "weather": words[weather], "mood": mood})


def after(data, read=None, **settings):
    return prepared(gccore.read(data, read), Settings.parse(settings).preparation(), [])


def words_of(series, name="weather"):
    codes = series.values[:, series.channels.index(name)]
    return np.array(series.categories[name])[codes.astype(int)].tolist()


def test_text_is_left_out_until_it_is_named():
    series = gccore.read(diary())
    assert series.channels == after(diary()).channels == ("sleep", "mood")
    assert series.notes[0].startswith("Left out, as text: 'weather'. The setting categories")


@pytest.mark.parametrize(
    "how",
    [
        {"categories": "Weather"},
        {"channels": "sleep,weather,mood"},
        {"read": {"channels": "sleep,weather,mood"}},
    ],
    ids=str,
)
def test_it_becomes_a_channel_in_its_own_place(how, tmp_path):
    diary().to_csv(path := tmp_path / "diary.csv", index=False)
    series = after(path, **how)
    assert series.channels == ("sleep", "weather", "mood")
    assert series.categories == {"weather": ("sun", "rain", "fog")}
    assert words_of(series) == [*diary().weather] and "Left out" not in " ".join(series.notes)
    assert np.allclose(series.values[:, [0, 2]], diary()[["sleep", "mood"]])


def test_the_codes_do_not_depend_on_the_names():
    spelled = diary()
    spelled.loc[::7, "weather"] = spelled.weather[::7].str.upper()
    frames = [diary(), spelled, diary(words=np.array([7, 300, -2]))]
    first, *rest = (after(it, categories="weather").values for it in frames)
    assert all(np.array_equal(first, it) for it in rest)


def test_a_level_is_named_by_its_commoner_spelling():
    frame = diary()
    frame.loc[:20, "weather"] = frame.weather[:21].str.upper()
    assert after(frame, categories="weather").categories["weather"] == ("sun", "rain", "fog")


def doses(seed, words, shares):
    """The last of the levels raises the pain."""
    rng = np.random.default_rng(seed)
    drug, pain = rng.choice(len(words), 300, p=shares), rng.normal(size=300)
    pain[1:] += 1.5 * (drug[:-1] == len(words) - 1)
    return pd.DataFrame({"drug": np.array(words)[drug], "pain": pain, "age": rng.normal(size=300)})


@pytest.mark.parametrize("words", [("no", "yes"), (0, 1), ("Placebo", "Drug"), (5, 10)], ids=str)
@pytest.mark.parametrize("share", [0.3, 0.7])
def test_the_sign_of_two_levels_does_not_depend_on_which_is_commoner(words, share):
    result = gccore.fit(doses(0, words, [1 - share, share]), categories="drug")
    assert result.edges[0]["sign"] == 1
    assert f"that of '{words[1]}' against '{words[0]}'" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("words", "shares", "sign"),
    [(("no", "yes"), [0.7, 0.3], 1), (("a", "b", "c"), [0.6, 0.25, 0.15], None)],
)
def test_groups_do_not_differ_by_how_common_a_level_is(words, shares, sign):
    frames = [doses(at, words, shares[:: (-1) ** at]) for at in range(10)]
    table = {"subject": range(10), "group": [*"xy" * 5]}
    given = {"subjects": range(10), "participants": table}
    result = gccore.fit(frames, **given, categories="drug", compare="group")
    edges = [(it["sign"], it["lag"]) for group in result.graph.states for it in group.edges]
    assert result.differences == [] and edges == [(sign, 1)] * 2
    assert ("was contrasted" in " ".join(result.notes)) == (sign is None)


def test_a_column_of_labels_stays_one_and_can_be_a_channel_too():
    series = after(diary().rename(columns={"weather": "state"}), categories="state")
    assert words_of(series, "state") == [*series.labels]


def test_a_stored_dataset_still_has_its_text():
    series = gccore.read(diary())
    series.save(file := io.BytesIO())
    loaded, settings = Series.load(io.BytesIO(file.getvalue())), Settings(categories=["weather"])
    check(settings, outline_from_json(json.loads(json.dumps(asdict(series.outline())))), None)
    assert words_of(prepared(loaded, settings.preparation(), [])) == [*diary().weather]
    assert loaded.digest() == series.digest() != gccore.read(diary(words=WORDS[::-1])).digest()


@pytest.mark.parametrize("read", [None, {"channels": "sleep,weather,mood"}])
def test_recordings_are_joined_by_the_names_of_their_levels(read):
    frames = [diary(0), diary(1, words=np.array(["snow", "rain", "sun"]))]
    series = after(frames, read, categories="weather")
    assert words_of(series) == [*pd.concat(frames).weather]


def test_dated_files_are_joined_with_their_categories():
    frame = diary().set_index(pd.date_range("2020", periods=300, name="date"))
    first = gccore.read(frame, {"channels": "weather"})
    assert words_of(after([first, frame[["mood"]]])) == [*frame.weather]


def test_no_step_takes_codes_for_numbers():
    frame = diary().assign(sleep=lambda it: it.sleep + np.arange(300) / 9)
    frame.loc[3::9, "weather"] = None
    settings = Settings(categories=["weather"], log=True, difference=1)
    for changed in (settings, settings.changed(detrend=True), Settings(categories=["weather"])):
        series = prepared(gccore.read(frame), changed.preparation(), [])
        steady = Prepared(series, resolve(changed, series.outline().when_filled())).steady.series
        codes = steady.values[1:, 1]
        assert {*codes} == {0, 1, 2} and (codes == series.values[1:, 1]).mean() > 0.88


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"categories": "mood"}, "300 different values, and a channel of categories can have 12"),
        ({"categories": "note"}, "A column of text can be named if it has up to 12"),
        ({"read": {"channels": "mood,note"}}, "20 different values"),
        ({"categories": "weather", "log": "weather"}, "log has no meaning"),
        ({"categories": "weather", "difference": "weather"}, "difference has no meaning"),
        ({"categories": "weather", "angles": "weather"}, "angles has no meaning"),
        ({"categories": "weather", "downsample": 2}, "cannot be filtered"),
    ],
)
def test_refusals(settings, words):
    with pytest.raises(InputError, match=words):
        after(diary().assign(note=[f"n{at % 20}" for at in range(300)]), **settings)


def test_beside_one_column_of_numbers_it_is_no_long_form():
    frame = diary()[["weather", "mood"]]
    with pytest.raises(InputError, match="categories can make a channel of 'weather'"):
        gccore.fit(frame)
    assert words_of(after(frame, categories="weather")) == [*frame.weather]


def test_a_file_of_text_alone_names_the_way_to_read_it(tmp_path):
    frame = pd.DataFrame({"here": diary(0).weather, "there": diary(1).weather})
    frame.to_csv(path := tmp_path / "a.csv", index_label="row")
    with pytest.raises(InputError, match="The read option channels can make a channel"):
        gccore.read(path)
    assert words_of(after(path, {"channels": "here,there"}), "there") == [*frame.there]


def test_a_fit_and_a_study_have_it_as_a_node():
    result = gccore.fit(diary(), categories="weather", truth=[("weather", "mood")])
    assert result.metrics["auroc"] == 1 and "weather, with 3 levels" in paragraph(result)
    frames = [diary(seed) for seed in range(6)]
    frames[2] = frames[2][["weather", "mood", "sleep"]]
    study = gccore.fit(frames, subjects=[*"abcdef"], categories="weather")
    assert study.channels == result.channels and len(study.study["subjects"]) == 6
    assert study.p_values[2, 1] < 0.01 and "Left out" not in " ".join(study.notes)
