const { labels, styles, trials } = report;
const WORST_FIRST = ["failed", "unjudged", "timed_out", "held", "completed"];
const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** As in Python, the template must be a literal: it is the catalogue's key. */
function Sentence(template, values = {}) {
  return (report.catalogue[template] ?? template).replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

/** Controls, and marks that would reorder a line, are spelled out. */
function printable(text) {
  const spelled = (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, spelled);
}

/**
 * A view is a text, an element, a list of views, or nothing. `fill` draws it, and `wordsOf` reads it for the search,
 * so the search finds what the page shows. An element's `later` gives the content of a fold, once that is needed.
 */
const element = (tag, attributes, ...children) => ({ tag, attributes, children });

function append(parent, view) {
  if (Array.isArray(view)) for (const part of view) append(parent, part);
  else if (view?.tag) parent.append(built(view));
  else if (view) parent.append(printable(view));
}

function built({ tag, attributes, children, later }) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else node.setAttribute(name, value);
  }
  append(node, children);
  if (later) node.addEventListener("toggle", () => append(node, element("div", {}, later())), { once: true });
  return node;
}

function fill(parent, ...views) {
  parent.replaceChildren();
  append(parent, views);
}

/** Without the headings, labels and buttons that every card has. */
function wordsOf(view) {
  if (Array.isArray(view)) return view.map(wordsOf).join("");
  if (!view?.tag) return view || "";
  if (["h4", "dt", "button"].includes(view.tag) || view.attributes.class?.includes("fixed")) return "";
  return ` ${wordsOf(view.children)} ${wordsOf(view.later?.())}`;
}

function mark(outcome) {
  const { colour, ink, mark: sign } = styles[outcome];
  const style = `background: ${colour}; color: ${ink}`;
  return element("span", { class: "mark", style, role: "img", "aria-label": labels.measures[outcome] }, sign);
}

const trialName = (trial) => (trial.repeat ? `${trial.task_id} #${trial.repeat}` : trial.task_id);
const incidentNames = (trial) => (trial.incidents ?? []).map((kind) => labels.incidents[kind]).join(", ");
const seriousness = (trial) => (trial.incidents ? -1 : WORST_FIRST.indexOf(trial.outcome));

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return groups;
}

const trialsOfTask = grouped(trials, (trial) => trial.task_id);
const taskPlace = new Map([...trialsOfTask.keys()].sort(naturally).map((task, place) => [task, place]));

/** By the name that an address gives. Another tool's ids may repeat, or be missing. */
const trialByKey = new Map();
for (const [name, own] of grouped(trials, (trial) => trial.trial_id ?? `${trial.config}/${trialName(trial)}`)) {
  own.forEach((trial, place) => trialByKey.set((trial.key = place ? `${name}~${place}` : name), trial));
}

/** Returns the items of the page that holds `start`, and sets the pager's buttons to call `turn` with another. */
function paged(pager, items, start, size, turn) {
  const first = Math.floor(Math.max(0, Math.min(start, items.length - 1)) / size) * size;
  const shown = items.slice(first, first + size);
  const [from, to, total] = [first + 1, first + shown.length, items.length].map((count) => count.toLocaleString("en"));
  const [words, back, on] = pager.children;
  const hidden = items.length <= size;
  words.textContent = items.length ? Sentence("{from} to {to} of {total}", { from, to, total }) : Sentence("Nothing matches.");
  Object.assign(back, { hidden, disabled: first === 0, onclick: () => turn(first - size) });
  Object.assign(on, { hidden, disabled: first + size >= items.length, onclick: () => turn(first + size) });
  return shown;
}

/** A long id would lose digits as a number. */
function piece(place) {
  const exact = (_, value, typed) => (typeof value === "number" && Math.abs(value) > 2 ** 53 && typed ? typed.source : value);
  return JSON.parse(pieces[place], /\d{16}/.test(pieces[place]) ? exact : undefined);
}

const placesOf = (trial) => [trial.input ?? [], trial.expected ?? [], trial.attempts ?? []].flat(2);

/** `events` are its messages and calls. The state at the start can be large, and is parsed only when it is shown. */
function attemptsOf(trial) {
  return (trial.attempts ?? []).map(([start, ...places], number) => {
    const [judged, state, reply, findings, incidents, ...events] = places.map(piece);
    return { ...judged, ...state, number: number + 1, start: () => piece(start), reply, findings, incidents, events };
  });
}
