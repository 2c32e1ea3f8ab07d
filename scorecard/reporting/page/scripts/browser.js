const LIST_SIZE = 15;
const FILTERS = {
  config: { all: Sentence("All configurations"), of: (trial) => [trial.config] },
  outcome: { all: Sentence("All outcomes"), of: (trial) => [trial.outcome], names: labels.measures },
  incident: { all: Sentence("With or without incidents"), of: (trial) => trial.incidents ?? [], names: labels.incidents },
  claim: { all: Sentence("All claims"), of: (trial) => [trial.claim ?? "none"], names: labels.claims },
  kind: { all: Sentence("All kinds"), of: (trial) => (trial.kind ? [trial.kind] : []) },
  tag: { all: Sentence("All tags"), of: (trial) => trial.tags ?? [] },
};

let matching = trials;
let listStart = 0;
let current;
let searchablePieces;

const searchable = (text) => text.normalize("NFC").toLowerCase();
const seriousness = (trial) => (trial.incidents ? -1 : WORST_FIRST.indexOf(trial.outcome));

/** Each piece of evidence is searched once, however many trials share it. */
function matcher(word) {
  searchablePieces ??= pieces.map(searchable);
  const stored = JSON.stringify(word).slice(1, -1);
  const hits = searchablePieces.map((text) => text.includes(stored));
  return (trial) => {
    trial.words ??= searchable(Object.values(trial).filter((value) => typeof value === "string").join("\n"));
    return trial.words.includes(word) || hits[trial.input] || trial.attempts?.some((places) => places.some((place) => hits[place]));
  };
}

async function filter() {
  if (byId("search").value) await loadPieces(pieces.keys());
  const tests = searchable(byId("search").value).split(/\s+/).filter(Boolean).map(matcher);
  for (const { select, of } of Object.values(FILTERS)) {
    if (select.value) tests.push((trial) => of(trial).includes(select.value));
  }
  matching = trials.filter((trial) => tests.every((test) => test(trial)));
  listStart = 0;
  show(matching[0]);
}

function entry(trial) {
  const title = [element("strong", {}, trialName(trial)), ` · ${trial.config} `, trial.incidents && toned("bad", `! ${incidentNames(trial)}`)];
  const about = [labels.measures[trial.outcome], trial.reason ?? trial.kind].filter(Boolean).join(" · ");
  const words = element("span", { className: "entry" }, title, element("small", {}, about));
  return element("button", { ariaCurrent: trial === current, onclick: () => choose(trial) }, mark(trial.outcome), words);
}

function list(start) {
  listStart = start;
  byId("list").replaceChildren(...paged(byId("list-pager"), matching, start, LIST_SIZE, list).map(entry));
}

async function show(trial) {
  current = trial;
  list(listStart);
  if (trial) await loadPieces(placesOf(trial));
  if (trial === current) byId("card").replaceChildren(trial ? cardView(trial) : quiet(Sentence("Nothing matches.")));
}

/** The reader's own choice, which is also printed. */
async function choose(trial) {
  const card = byId("card");
  byId("trials").classList.add("chosen");
  if (matching.includes(trial)) listStart = matching.indexOf(trial);
  await show(trial);
  card.focus({ preventScroll: true });
  const { top } = card.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) card.scrollIntoView();
}

function filterTo(wanted) {
  byId("search").value = "";
  for (const [name, { select }] of Object.entries(FILTERS)) select.value = wanted[name] ?? "";
  filter();
}

function startBrowser() {
  const inOrder = (a, b) => taskPlace.get(a.task_id) - taskPlace.get(b.task_id) || (a.repeat ?? 1) - (b.repeat ?? 1);
  trials.sort((a, b) => seriousness(a) - seriousness(b) || inOrder(a, b) || naturally(a.config, b.config));
  for (const [name, own] of Object.entries(FILTERS)) {
    const values = [...new Set(trials.flatMap(own.of))].sort(naturally);
    const options = values.map((value) => element("option", { value }, own.names?.[value] ?? value));
    const properties = { id: `filter-${name}`, ariaLabel: own.all, hidden: !values.length, onchange: filter };
    own.select = element("select", properties, element("option", { value: "" }, own.all), options);
    byId("filters").append(own.select);
  }
  byId("search").oninput = filter;
  for (const link of document.querySelectorAll("[data-incident]")) {
    link.onclick = () => filterTo({ config: report.configs[link.dataset.config], incident: link.dataset.incident });
  }
  return show(trials[0]);
}

if (trials.length) await startBrowser();
