const MOST_ROWS = 200;
const STATUSES = {
  passed: ["good", `✓ ${Sentence("Passed")}`],
  failed: ["bad", `✗ ${Sentence("Failed")}`],
  could_not_run: ["unknown", `? ${Sentence("Could not run")}`],
};

const asText = (value, indent) => (typeof value === "string" ? value : JSON.stringify(value, null, indent) ?? "");
const raw = (value) => element("pre", {}, asText(value, 2));
const quote = (text) => element("div", { className: "quote" }, text);
const quiet = (text) => element("p", { className: "quiet" }, text);
const heading = (text) => element("h4", {}, text);
const toned = (tone, text) => element("span", { className: tone }, text);

/** Its content is built when it is first opened. */
function folded(title, build, className = "") {
  const details = element("details", { className }, element("summary", {}, title));
  details.addEventListener("toggle", () => details.append(element("div", {}, build())), { once: true });
  return details;
}

/** `signs` are words that stand before each row. */
function rowsTable(rows, signs) {
  if (!rows.length) return null;
  const shown = rows.slice(0, MOST_ROWS);
  const more = rows.length > MOST_ROWS && quiet(Sentence("{more} more are in the JSON report.", { more: rows.length - MOST_ROWS }));
  if (!shown.every((row) => row?.constructor === Object)) return [raw(shown), more];
  const columns = [...new Set(shown.flatMap(Object.keys))];
  const line = (tag, sign, cells) => element("tr", {}, signs && element("th", {}, sign), cells.map((text) => element(tag, {}, text)));
  const valuesOf = (row) => columns.map((column) => (Object.hasOwn(row, column) ? asText(row[column] ?? "") : ""));
  const body = shown.map((row, place) => line("td", signs?.[place], valuesOf(row)));
  const table = element("table", {}, element("thead", {}, line("th", "", columns)), element("tbody", {}, body));
  return [element("div", { className: "rows scroll" }, table), more];
}

function changesView(changes) {
  return [...grouped(changes, (change) => change.table)].map(([table, own]) => {
    const signed = own.flatMap(({ before, after }) => {
      if (before && after) return [[Sentence("before"), before], [Sentence("after"), after]];
      return [after ? [Sentence("added"), after] : [Sentence("removed"), before]];
    });
    return [quiet(Sentence("Table {table}", { table })), rowsTable(signed.map(([, row]) => row), signed.map(([sign]) => sign))];
  });
}

function callView(call) {
  const title = [
    `${call.number}. `,
    element("code", {}, call.tool),
    " ",
    toned(call.status < 400 ? "quiet" : "bad", `${call.status} `),
    call.blocked && toned("bad", `${Sentence("blocked")} `),
    call.fault && toned("unknown", `${Sentence("injected fault: {fault}", call)} `),
    element("small", {}, asText(call.args).slice(0, 200)),
  ];
  const build = () => [quiet(Sentence("Arguments")), raw(call.args), quiet(Sentence("Reply")), raw(call.reply), changesView(call.changes)];
  return folded(title, build, "call");
}

function follow(call) {
  document.querySelector(".followed")?.classList.remove("followed");
  call.open = true;
  call.classList.add("followed");
  call.firstChild.focus();
}

function receiptView(receipt, calls) {
  if (!receipt) return null;
  const call = calls.get(receipt.call);
  const place = [receipt.source, receipt.line !== null && `L${receipt.line}`].filter(Boolean).join("#");
  return [
    call && [" ", element("button", { onclick: () => follow(call) }, Sentence("Go to call {call}", receipt))],
    receipt.table && quiet(Sentence("Table {table}", receipt)),
    rowsTable(receipt.rows),
    place && quiet(place),
    receipt.text && quote(receipt.text),
  ];
}

function findingView([tone, status], name, { detail, receipt }, calls) {
  const words = [toned(tone, status), " ", name && element("code", {}, name), " ", detail];
  return element("div", { className: `finding ${tone}` }, words, receiptView(receipt, calls));
}

function processView(attempt, calls) {
  const { reply } = attempt;
  const unseen = Sentence("The agent brought its own tools, so no call was seen.");
  const faults = Object.entries(attempt.faults).map(([fault, fired]) =>
    quiet(fired ? Sentence("The fault {fault} fired.", { fault }) : Sentence("The fault {fault} did not fire.", { fault })),
  );
  return [
    calls.size ? [...calls.values()] : quiet(attempt.calls_seen ? Sentence("No tool was called.") : unseen),
    faults,
    reply.reason && quiet(reply.reason),
    reply.transcript.length > 0 && folded(Sentence("Transcript"), () => raw(reply.transcript)),
    reply.stderr && folded(Sentence("Standard error"), () => raw(reply.stderr)),
  ];
}

function stateView(attempt) {
  const unchanged = attempt.reply.end_type === "error" ? Sentence("No change was recorded.") : Sentence("Nothing changed.");
  const start = Object.entries(attempt.before).filter(([, rows]) => rows.length);
  const startView = () => start.map(([table, rows]) => [quiet(Sentence("Table {table}", { table })), rowsTable(rows)]);
  return [
    attempt.changes.length ? changesView(attempt.changes) : quiet(unchanged),
    attempt.history.length > 0 && folded(Sentence("The system's own history"), () => changesView(attempt.history)),
    start.length > 0 && folded(Sentence("State at the start"), startView),
    Object.entries(attempt.checkers).map(([name, result]) => folded(Sentence("Output of {name}", { name }), () => raw(result))),
  ];
}

function answerView({ reply }) {
  const fields = Object.keys(reply.fields).length > 0 && rowsTable([reply.fields]);
  return [reply.answer ? quote(reply.answer) : quiet(Sentence("No answer.")), fields];
}

function attemptView(attempt) {
  const calls = new Map(attempt.calls.map((call) => [call.number, callView(call)]));
  const incidents = attempt.incidents.map((incident) => {
    const subject = !incident.detail.includes(incident.subject) && incident.subject;
    return findingView(["bad", `! ${labels.incidents[incident.kind]}`], subject, incident, calls);
  });
  const layers = Object.entries({ process: processView, state: stateView, answer: answerView }).map(([layer, view]) => [
    heading(labels.layers[layer]),
    view(attempt, calls),
    attempt.findings
      .filter((finding) => finding.layer === layer)
      .map((finding) => findingView(STATUSES[finding.status], finding.check, finding, calls)),
  ]);
  return [incidents.length > 0 && heading(Sentence("Incidents")), incidents, layers];
}
