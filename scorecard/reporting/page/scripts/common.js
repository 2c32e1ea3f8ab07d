const { labels, styles, trials } = report;
const WORST_FIRST = ["failed", "unjudged", "timed_out", "held", "completed"];
const naturally = new Intl.Collator(undefined, { numeric: true }).compare;

/** As in Python, the template must be a literal: it is the catalogue's key. */
function Sentence(template, values = {}) {
  return (report.catalogue[template] ?? template).replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

/** Controls, and marks that would reorder a line, are spelled out. */
function printable(text) {
  const spelled = (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, spelled);
}

/** Children become text nodes, never markup. */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) if (child) node.append(typeof child === "string" ? printable(child) : child);
  return node;
}

function mark(outcome) {
  const { colour, ink, mark: sign } = styles[outcome];
  const style = `background: ${colour}; color: ${ink}`;
  return element("span", { className: "mark", style, title: labels.measures[outcome] }, sign);
}

function trialName(trial) {
  return trial.repeat ? `${trial.task_id} #${trial.repeat}` : trial.task_id;
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return groups;
}

const trialsOfTask = grouped(trials, (trial) => trial.task_id);
const taskPlace = new Map([...trialsOfTask.keys()].sort(naturally).map((task, place) => [task, place]));

/** Returns the items of the page that holds `start`, and fills `pager` with buttons that call `go` with another. */
function paged(pager, items, start, size, go) {
  const first = Math.floor(start / size) * size;
  const shown = items.slice(first, first + size);
  const [from, to, total] = [first + 1, first + shown.length, items.length].map((count) => count.toLocaleString("en"));
  if (!pager.firstChild) {
    const button = (ariaLabel, sign) => element("button", { ariaLabel }, sign);
    pager.append(element("span"), button(Sentence("Previous"), "‹"), button(Sentence("Next"), "›"));
  }
  const [words, back, on] = pager.children;
  const hidden = items.length <= size;
  words.textContent = items.length ? Sentence("{from} to {to} of {total}", { from, to, total }) : Sentence("Nothing matches.");
  Object.assign(back, { hidden, disabled: first === 0, onclick: () => go(first - size) });
  Object.assign(on, { hidden, disabled: first + size >= items.length, onclick: () => go(first + size) });
  return shown;
}

/** A long id would lose digits as a number. */
function piece(place) {
  const exact = (_, value, typed) => (typeof value === "number" && Math.abs(value) > 2 ** 53 && typed ? typed.source : value);
  return JSON.parse(pieces[place], exact);
}

const placesOf = (trial) => [trial.input ?? [], trial.attempts ?? []].flat(2);

function attemptsOf(trial) {
  return (trial.attempts ?? []).map((places) => {
    const [judged, state, before, reply, findings, incidents, ...calls] = places.map(piece);
    return { ...judged, ...state, before, reply, findings, incidents, calls };
  });
}
