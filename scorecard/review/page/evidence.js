const CHECKS_GAVE = {
  completed: ["good", Sentence("The checks passed")],
  failed: ["bad", Sentence("The checks failed it")],
  timed_out: ["bad", Sentence("It ran out of time")],
  held: ["unknown", Sentence("It stopped without doing the work")],
  unjudged: ["unknown", Sentence("The checks could not judge it")],
};
const CUT_SHORT = {
  crashed: Sentence("The agent crashed before it had finished."),
  call_limit: Sentence("The agent was stopped at its limit of tool calls."),
  turn_limit: Sentence("The agent was stopped at its limit of turns."),
  error: Sentence("It ended in an error that is not the agent's."),
};
const FINDING_MARKS = { failed: ["bad", "✗"], could_not_run: ["unknown", "?"], passed: ["good", "✓"] };
const REORDERING = /[\x00-\x08\x0b\x0c\x0e-\x1f\u202a-\u202e\u2066-\u2069]/g;

/** Marks that could hide or reorder an agent's words are spelled out. */
function plain(value) {
  const text = typeof value === "string" ? value : (JSON.stringify(value ?? undefined) ?? "");
  return text.replace(REORDERING, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

const brief = (value) => plain(value).replace(/^(.{1000}).+/su, "$1…");
const panel = (title, ...parts) => element("section.panel", element("h2", title), parts);
const quiet = (text) => element("p.quiet", text);
const folded = (title, ...parts) => element("details", element("summary", title), parts);

/** Of a text with several lines, such as a file, only the stretch that differs is marked. */
function edited(was, now) {
  const [old, fresh] = [was, now].map((text) => text.split(/(?<=\n)/));
  if (old.length + fresh.length === 2) return [element("del", was), " → ", element("ins", now)];
  const [head, tail] = [[], []];
  while (old.length && old[0] === fresh[0]) {
    head.push(old.shift());
    fresh.shift();
  }
  while (old.length && old.at(-1) === fresh.at(-1)) {
    tail.unshift(old.pop());
    fresh.pop();
  }
  return [head.join(""), element("del.block", old.join("")), element("ins.block", fresh.join("")), tail.join("")];
}

function values(row, before = row) {
  const pairs = Object.keys({ ...before, ...row }).map((name) => {
    const [was, now] = [plain(before[name]), plain(row[name])];
    const value = was === now ? now : edited(was, now);
    return (was || now) && [element("dt", plain(name)), element("dd", value)];
  });
  return element("dl", pairs);
}

function changeView({ table, before, after }) {
  let [tone, title] = ["unknown", Sentence("~ Edited in {table}", { table })];
  if (!before) [tone, title] = ["good", Sentence("+ Added to {table}", { table })];
  if (!after) [tone, title] = ["bad", Sentence("− Removed from {table}", { table })];
  return element(`div.change.${tone}`, element("h3", title), values(after ?? before, before ?? after));
}

function differencesView(differences) {
  const side = (value, column) => element("td", value === null && column === null ? quiet(Sentence("no row")) : plain(value) || "null");
  const head = [Sentence("Where"), Sentence("Expected"), Sentence("Actual")].map((name) => element("th", name));
  const rows = differences.map(({ table, row, column, expected, found }) =>
    element("tr", element("td", plain([table, row, column].filter(Boolean).join(" · "))), side(expected, column), side(found, column)),
  );
  return rows.length && element("table", element("thead", element("tr", head)), element("tbody", rows));
}

/** A button that leads to a message or a call, if that is on the page. */
function pointer(target, words) {
  if (!target) return null;
  const button = element("button.small", words);
  button.onclick = () => {
    document.querySelector(".followed")?.classList.remove("followed");
    for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
    target.classList.add("followed");
    target.focus();
  };
  return [" ", button];
}

function findingView([tone, mark], name, { detail, receipt }, events) {
  const place = receipt?.source && `${receipt.source}${receipt.line ? `#L${receipt.line}` : ""}  `;
  const proof = receipt && [
    pointer(events.messages[receipt.message - 1], Sentence("Go to message {message}", receipt)),
    pointer(events.calls.get(receipt.call), Sentence("Go to call {call}", receipt)),
    receipt.text && quiet([place, plain(receipt.text)]),
    differencesView(receipt.differences),
  ];
  return element("li", element(`span.mark.${tone}`, mark), element("div", element("b", name), " ", plain(detail), proof));
}

function findingsView({ outcome, awaits_review, findings, incidents }, events) {
  const [tone, words] = awaits_review ? ["unknown", Sentence("Your decision settles it")] : CHECKS_GAVE[outcome];
  const lines = [
    incidents.map((incident) => findingView(FINDING_MARKS.failed, labels.incidents[incident.kind], incident, events)),
    Object.entries(FINDING_MARKS).map(([status, mark]) =>
      findings.filter((one) => one.status === status).map((one) => findingView(mark, one.check, one, events)),
    ),
  ];
  return panel([Sentence("What the checks found"), element(`span.chip.${tone}`, words)], element("ul.findings", lines));
}

function sourceView(source) {
  const later = source.superseded_by && Sentence("replaced by {later}", { later: source.superseded_by });
  const title = [element("b", source.id), " ", source.title, " ", element("span.quiet", [source.date, later].filter(Boolean).join(", "))];
  const lines = source.text.trimEnd().split("\n");
  return folded(title, element("ol.lines", lines.map((line) => element("li", line))));
}

function startView([table, rows]) {
  const title = Sentence("Rows in {table} at the start: {count}", { table, count: rows.length });
  return folded(title, element("ol", rows.map((row) => element("li", values(row)))));
}

function callView(call) {
  const remarks = [call.blocked && Sentence("blocked"), call.fault && Sentence("injected fault: {fault}", { fault: labels.faults[call.fault] })];
  const title = [element("b", `${call.number}. ${plain(call.tool)}`), ` ${brief(call.args)} → `, [call.status, ...remarks].filter(Boolean).join(", ")];
  return element("details.call", element("summary", title), quiet(brief(call.reply)));
}

function messageView({ role, content, confirms }, number) {
  const speaker = [`${number} · ${labels.speakers[role]}`, confirms && Sentence("confirms")].filter(Boolean).join(" · ");
  return element(`div.message.${role}`, element("h3", speaker), element("p.text", plain(content)));
}

/** The messages and calls in their order, and each by its number, for the findings to point at. */
function eventViews(events) {
  const views = { all: [], messages: [], calls: new Map() };
  for (const event of events) {
    const view = event.role ? messageView(event, views.messages.length + 1) : callView(event);
    view.tabIndex = -1;
    views.all.push(view);
    if (event.role) views.messages.push(view);
    else views.calls.set(event.number, view);
  }
  return views;
}

function saidView(shown, events) {
  const answer = shown.answer ? element("p.text.answer", plain(shown.answer)) : quiet(Sentence("It gave no answer."));
  return panel(
    events.messages.length ? Sentence("The conversation") : Sentence("What the agent said"),
    events.messages.length ? events.all : answer,
    values(shown.fields),
    shown.end_type in CUT_SHORT && element("p.notice.unknown", CUT_SHORT[shown.end_type], " ", plain(shown.reason)),
    shown.claim && quiet(Sentence("{claim}, which is not evidence", { claim: labels.claims[shown.claim] })),
  );
}

function changedView({ changes, unlogged_changes, state_seen, refused_addresses }) {
  const addresses = plain(refused_addresses.join(", "));
  return panel(
    Sentence("What really changed"),
    changes.length ? changes.map(changeView) : quiet(state_seen ? Sentence("No row changed.") : Sentence("The state could not be read.")),
    unlogged_changes.length && folded(Sentence("Changed with no logged call"), unlogged_changes.map(changeView)),
    addresses && quiet(Sentence("The closed network refused: {addresses}", { addresses })),
  );
}

function evidenceView(shown) {
  const facts = [shown.task_id, shown.kind, shown.requester, shown.today].filter(Boolean).join(" · ");
  const events = eventViews(shown.events);
  const callsApart = !events.messages.length && events.all;
  const background = [
    ...shown.sources.map(sourceView),
    ...Object.entries(shown.start).map(startView),
    ...(callsApart.length ? [folded(Sentence("Tool calls: {count}", { count: callsApart.length }), callsApart)] : []),
  ];
  return [
    panel(
      [Sentence("What was asked"), element("span.quiet", facts)],
      element("p.text.task", plain(shown.task)),
      shown.rubric && element("div.change.unknown", element("h3", Sentence("Rubric")), element("p.text", shown.rubric)),
    ),
    saidView(shown, events),
    changedView(shown),
    shown.checked && findingsView(shown.checked, events),
    background.length && panel([Sentence("Sources and calls"), element("kbd", "S")], background),
  ];
}
