// The questions that can be asked of a dataset. Each shows a few settings, and starts some off.

const FEWEST_SUBJECTS = 5; // to test a population
const LEAST_EEG_RATE = 90; // Hz, so that the usual bands lie below half of it
export const CUTTING = ["events", "tmin", "tmax"]; // the settings that cut trials around events

// About a tenth of a trial, but wide enough for ten rows a channel.
function windows({ n_samples: samples, n_trials: trials, subjects, channels }) {
  const [length, repeats] = [Math.floor(samples / trials), trials / (subjects.length || 1)];
  const window = Math.min(Math.max(Math.round(length / 10), Math.ceil(Math.max(100, 10 * channels.length) / repeats) + 10), Math.floor(length / 2));
  return { window, step: Math.ceil(window / 2) };
}

export const traitsOf = (dataset) => [...new Set(dataset.subjects.flatMap((subject) => Object.keys(subject.traits)))];

// `lacks` says why a dataset cannot answer it. `asks` says whether a fit's settings ask it.
export function questionsFor(dataset) {
  const [labelled, events] = [dataset.labels.length > 1, Object.keys(dataset.events)];
  const isStudy = dataset.subjects.length >= FEWEST_SUBJECTS;
  const cutting = events.length ? CUTTING : [];
  const grouping = traitsOf(dataset).filter((trait) => trait.toLowerCase() === "group" && !labelled);
  return [
    { title: "One graph", about: "Which signals drive which, with the data taken as a whole.", shows: [], starts: {}, asks: () => !isStudy },
    { title: "Over time", about: "A graph for each window, to see edges come and go.", shows: ["window", "step"], starts: windows(dataset), asks: (given) => given.window },
    {
      title: "Between conditions",
      about: "A graph for each label, and a test of which edges differ.",
      shows: cutting,
      starts: { by_label: true, ...(labelled ? {} : { events }) },
      lacks: !labelled && events.length < 2 && "It needs labels: give each file a condition, or name the label's column in the read options.",
      asks: (given) => given.by_label && !isStudy,
      leads: labelled,
    },
    {
      title: "By frequency",
      about: "Each pair's spectrum, and a graph for each band.",
      shows: ["bands"],
      starts: { spectrum: true, bands: dataset.sampling_rate >= LEAST_EEG_RATE ? "eeg" : "" },
      asks: (given) => given.bands || given.spectrum,
    },
    {
      title: "Among sources",
      about: "For EEG and MEG: unmix the sensors, and find the edges among their sources.",
      shows: ["components", "reference"],
      starts: { components: "auto" },
      asks: (given) => given.components && !(given.window || given.bands || given.by_label),
    },
    {
      title: "Across subjects",
      about: "The edges that hold in the population, and those that differ by condition, group or score.",
      shows: ["by_label", ...(traitsOf(dataset).length ? ["compare", "adjust_for"] : []), ...cutting],
      starts: { by_label: labelled || "", compare: grouping },
      lacks: !isStudy && `It needs ${FEWEST_SUBJECTS} subjects or more. Drop a folder of their recordings.`,
      asks: (given) => isStudy && !given.window && !given.bands,
      leads: isStudy,
    },
  ];
}
