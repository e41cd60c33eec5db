// The questions that can be asked of a dataset. Each shows a few settings, and starts some off.

const FEWEST_SUBJECTS = 5; // to test a population
const LEAST_EEG_RATE = 90; // Hz, so that the usual bands lie below half of it
export const CUTTING = ["events", "tmin", "tmax"]; // the settings that cut trials around events

const LARGEST_SPLIT = 10; // groups
const FEWEST_IN_GROUP = 3;
const SELDOM_THE_QUESTION = /sex|gender|hand|site|scanner|batch|cent(re|er)/i;

// The trials as they will be fitted: the dataset's own, or those that are cut around events.
function trialsOf(dataset, { events, tmin, tmax }) {
  const chosen = events.includes("*") ? Object.keys(dataset.events) : events.filter((name) => Object.hasOwn(dataset.events, name));
  if (!chosen.length) return { length: dataset.trial_length, trials: dataset.n_trials };
  const rate = dataset.sampling_rate ?? 1;
  const ends = chosen.map((name) => Math.min(tmax ? tmax * rate : Infinity, dataset.event_lengths[name] ?? Infinity));
  const end = Math.min(...ends);
  return { length: end < Infinity ? Math.floor(end - tmin * rate) : 0, trials: chosen.reduce((sum, name) => sum + dataset.events[name], 0) };
}

// About a tenth of a trial, but wide enough for ten rows a channel. It is blank until the trials have a length.
export function windows(dataset, cutting = { events: [] }) {
  const { length, trials } = trialsOf(dataset, cutting);
  const repeats = trials / (dataset.subjects.length || 1);
  const window = Math.min(Math.max(Math.round(length / 10), Math.ceil(Math.max(100, 10 * dataset.channels.length) / repeats) + 10), Math.floor(length / 2));
  return window >= 2 ? { window, step: Math.ceil(window / 2) } : { window: "", step: "" };
}

export const traitsOf = (dataset) => [...new Set(dataset.subjects.flatMap((subject) => Object.keys(subject.traits)))];

// The trait that most likely holds the study's groups: one that splits the subjects, and not just as the labels do.
function grouping(dataset) {
  const splits = (trait) => {
    const groups = Map.groupBy(dataset.subjects.filter((each) => each.traits[trait]), (each) => each.traits[trait].toLowerCase());
    const large = [...groups.values()].filter((members) => members.length >= FEWEST_IN_GROUP);
    return large.length >= 2 && groups.size <= LARGEST_SPLIT && 4 * large.flat().length >= 3 * dataset.subjects.length;
  };
  const labelsAreGroups = dataset.labels.length > 1 && 2 * dataset.subjects.filter((each) => each.labels.length > 1).length <= dataset.subjects.length;
  const rank = (trait) => (/group/i.test(trait) ? 0 : SELDOM_THE_QUESTION.test(trait) ? 2 : 1);
  return labelsAreGroups ? [] : traitsOf(dataset).filter(splits).sort((a, b) => rank(a) - rank(b)).slice(0, 1);
}

// `lacks` says why a dataset cannot answer it. `asks` says whether a fit's settings ask it.
export function questionsFor(dataset) {
  const [labelled, events] = [dataset.labels.length > 1, Object.keys(dataset.events)];
  const isStudy = dataset.subjects.length >= FEWEST_SUBJECTS;
  const units = `${dataset.unit}s`;
  // A study keeps its conditions and groups, whatever else is asked of it.
  const design = isStudy ? [...(labelled || events.length ? ["by_label"] : []), ...(traitsOf(dataset).length ? ["compare", "adjust_for"] : [])] : [];
  const contrasts = isStudy ? { by_label: labelled || "", compare: grouping(dataset) } : {};
  return [
    { title: "One graph", about: "Which signals drive which, with the data taken as a whole.", page: "reading.md", shows: [], starts: {}, asks: () => !isStudy },
    {
      title: "Over time",
      about: "A graph for each window, to see edges come and go.",
      page: "changing.md#windows",
      shows: ["window", "step", ...design],
      starts: { ...windows(dataset), ...contrasts },
      asks: (given) => given.window,
    },
    {
      title: "Between conditions",
      about: "A graph for each label, and a test of which edges differ.",
      page: "changing.md#conditions",
      shows: [],
      starts: { by_label: true, ...(labelled ? {} : { events }) },
      lacks: !labelled && events.length < 2 && "It needs labels: give each file a condition, or name the label's column in the read options.",
      asks: (given) => given.by_label && !isStudy,
      leads: labelled,
    },
    {
      title: "By frequency",
      about: "Each pair's spectrum, and a graph for each band.",
      page: "guides/eeg.md#by-frequency",
      shows: ["bands", ...design],
      starts: { spectrum: true, bands: dataset.sampling_rate >= LEAST_EEG_RATE ? "eeg" : "", ...contrasts },
      asks: (given) => given.bands || given.spectrum,
    },
    {
      title: "Among sources",
      about: "For EEG and MEG: unmix the sensors, and find the edges among their sources.",
      page: "guides/eeg.md#among-sources",
      shows: ["components", "reference", ...design],
      starts: { components: "auto", ...contrasts },
      asks: (given) => given.components && !(given.window || given.bands || (given.by_label && !isStudy)),
    },
    {
      title: `Across ${isStudy ? units : "subjects"}`,
      about: `The edges that hold over the ${units}, and those that differ by condition, group or score.`,
      page: "studies.md",
      shows: design,
      starts: contrasts,
      lacks: !isStudy && `It needs ${FEWEST_SUBJECTS} subjects or more. Drop a folder of their recordings.`,
      asks: (given) => isStudy && !(given.window || given.bands || given.spectrum || given.components),
      leads: isStudy,
    },
  ];
}
