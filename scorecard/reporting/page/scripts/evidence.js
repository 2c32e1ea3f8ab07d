const MOST_ROWS = 200;
const STATUSES = {
  passed: ["good", `✓ ${Sentence("Passed")}`],
  failed: ["bad", `✗ ${Sentence("Failed")}`],
  could_not_run: ["unknown", `? ${Sentence("Could not run")}`],
};

const asText = (value, indent) => (typeof value === "string" ? value : JSON.stringify(value, null, indent) ?? "");
/** What can scroll takes the focus, so that the keyboard can scroll it. */
const raw = (value) => element("pre", { tabindex: 0 }, asText(value, 2));
const quote = (text) => element("div", { class: "quote" }, text);
const quiet = (text) => element("p", { class: "quiet" }, text);
const caption = (text) => element("p", { class: "quiet fixed" }, text);
const heading = (text) => element("h4", {}, text);
const toned = (tone, text) => element("span", { class: tone }, text);
const folded = (title, later, attributes = {}) => ({ ...element("details", attributes, element("summary", {}, title)), later });

function tableView(head, rows) {
  const line = (tag, cells) => element("tr", {}, cells.map((text) => element(tag, {}, text)));
  const table = element("table", {}, element("thead", {}, line("th", head)), element("tbody", {}, rows.map((row) => line("td", row))));
  return element("div", { class: "rows scroll", tabindex: 0 }, table);
}

/** `signs` are words that stand before each row. */
function rowsTable(rows, signs) {
  if (!rows.length) return null;
  const shown = rows.slice(0, MOST_ROWS);
  const more = rows.length > MOST_ROWS && quiet(Sentence("{more} more are in the JSON report.", { more: rows.length - MOST_ROWS }));
  if (!shown.every((row) => row?.constructor === Object)) return [raw(shown), more];
  const columns = [...new Set(shown.flatMap(Object.keys))];
  const valuesOf = (row) => columns.map((column) => (Object.hasOwn(row, column) ? asText(row[column] ?? "") : ""));
  const signed = (sign, cells) => (signs ? [toned("quiet fixed", sign), ...cells] : cells);
  return [tableView(signed(Sentence("Change"), columns), shown.map((row, place) => signed(signs?.[place], valuesOf(row)))), more];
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

/** Values are given as JSON, since "1" is not 1. */
function differencesView(differences) {
  const side = (value, column) => (value === null && column === null ? toned("quiet", Sentence("no row")) : JSON.stringify(value));
  const rows = differences.slice(0, MOST_ROWS).map(({ table, row, column, expected, found }) => [
    [table, row, column].filter(Boolean).join(" · "),
    side(expected, column),
    side(found, column),
  ]);
  return rows.length > 0 && tableView([Sentence("Where"), Sentence("Expected"), Sentence("Actual")].map((name) => toned("fixed", name)), rows);
}

const eventId = (attempt, sort, number) => `attempt-${attempt.number}-${sort}-${number}`;
const messagesOf = (attempt) => attempt.events.filter((event) => event.role);
const faultName = (fault) => labels.faults[fault] ?? fault;

function callView(call, attempt) {
  const title = [
    `${call.number}. `,
    element("code", {}, call.tool),
    " ",
    toned(call.status < 400 ? "quiet" : "bad", `${call.status} `),
    call.blocked && toned("bad", `${Sentence("blocked")} `),
    call.fault && toned("unknown", `${Sentence("injected fault: {fault}", { fault: faultName(call.fault) })} `),
    element("small", {}, asText(call.args).slice(0, 200)),
  ];
  const later = () => [caption(Sentence("Arguments")), raw(call.args), caption(Sentence("Reply")), raw(call.reply), changesView(call.changes)];
  return folded(title, later, { class: "call", id: eventId(attempt, "call", call.number), tabindex: -1 });
}

function messageView({ role, content, confirms }, number, attempt) {
  const pointsHere = ({ receipt }) => receipt?.message === number;
  const faults = [
    ...attempt.incidents.filter(pointsHere).map(({ kind }) => labels.incidents[kind]),
    ...attempt.findings.filter((finding) => finding.status === "failed" && pointsHere(finding)).map(({ check }) => check),
  ];
  const speaker = [toned("fixed", `${number} · ${labels.speakers[role]}`), confirms && ` · ${Sentence("confirms")}`];
  const title = quiet([speaker, [...new Set(faults)].map((fault) => toned("bad", ` ✗ ${fault}`))]);
  return element("div", { class: `message ${role}`, id: eventId(attempt, "message", number), tabindex: -1 }, title, element("p", {}, content));
}

function pointer(id, words) {
  const onclick = () => {
    document.querySelector(".followed")?.classList.remove("followed");
    byId(id).classList.add("followed");
    byId(id).open = true;
    byId(id).focus();
  };
  return [" ", element("button", { onclick }, words)];
}

function receiptView(receipt, attempt) {
  if (!receipt) return null;
  const { message, call } = receipt;
  const place = [receipt.source, receipt.line !== null && `L${receipt.line}`].filter(Boolean).join("#");
  return [
    messagesOf(attempt)[message - 1] && pointer(eventId(attempt, "message", message), Sentence("Go to message {message}", receipt)),
    attempt.events.some(({ number }) => number === call) && pointer(eventId(attempt, "call", call), Sentence("Go to call {call}", receipt)),
    receipt.table && !receipt.differences.length && quiet(Sentence("Table {table}", receipt)),
    rowsTable(receipt.rows),
    differencesView(receipt.differences),
    place && quiet(place),
    receipt.text && quote(receipt.text),
  ];
}

function findingView([tone, status], name, { detail, receipt }, attempt) {
  const words = [toned(tone, status), " ", name && element("code", {}, name), " ", detail];
  return element("div", { class: `finding ${tone}` }, words, receiptView(receipt, attempt));
}

function transcriptView(transcript) {
  return transcript.map((entry) => {
    const { role, text, ...details } = entry?.constructor === Object ? entry : { text: entry };
    const given = Object.entries(details).filter(([, value]) => value !== null && value.length !== 0);
    return [quiet([element("b", {}, asText(role)), given.map(([name, value]) => ` · ${name} ${asText(value)}`)]), text && quote(asText(text, 2))];
  });
}

function processView(attempt) {
  const { reply, events, refused_addresses: refused } = attempt;
  let spoken = 0;
  const faults = Object.entries(attempt.faults).map(([name, fired]) => {
    const fault = faultName(name);
    return quiet(fired ? Sentence("The fault “{fault}” fired.", { fault }) : Sentence("The fault “{fault}” did not fire.", { fault }));
  });
  return [
    events.map((event) => (event.role ? messageView(event, ++spoken, attempt) : callView(event, attempt))),
    events.length === spoken && quiet(attempt.calls_seen ? Sentence("No tool was called.") : Sentence("No call was seen.")),
    faults,
    refused.length > 0 && quiet(Sentence("The closed network refused: {addresses}", { addresses: refused.join(", ") })),
    attempt.unanswered && quiet(Sentence("The user did not answer the agent's last question, so the task may be at fault.")),
    reply.reason && quiet(reply.reason),
    reply.transcript.length > 0 && folded(Sentence("Transcript"), () => transcriptView(reply.transcript)),
    reply.stderr && folded(Sentence("Standard error"), () => raw(reply.stderr)),
  ];
}

function stateView(attempt) {
  const seen = attempt.state_seen && attempt.reply.end_type !== "error";
  const startView = () => Object.entries(attempt.start()).map(([table, rows]) => rows.length > 0 && [quiet(Sentence("Table {table}", { table })), rowsTable(rows)]);
  return [
    attempt.changes.length ? changesView(attempt.changes) : quiet(seen ? Sentence("Nothing changed.") : Sentence("The state was not read.")),
    attempt.unlogged.length > 0 && element("div", { class: "finding bad" }, toned("bad", Sentence("Changed with no logged call")), changesView(attempt.unlogged)),
    attempt.history.length > 0 && folded(Sentence("The system's own history"), () => changesView(attempt.history)),
    attempt.has_start && folded(Sentence("State at the start"), startView, { class: "fixed" }),
    Object.entries(attempt.checkers).map(([name, result]) => folded(Sentence("Output of {name}", { name }), () => checkerView(result))),
  ];
}

function checkerView({ error, rows, exit_code: code, output }) {
  return [error && quiet(error), code !== null && quiet(Sentence("Exit code {code}", { code })), rowsTable(rows), output && raw(output)];
}

function answerView(attempt) {
  const { answer, fields } = attempt.reply;
  const said = answer ? quote(answer) : quiet(Sentence("No answer."));
  const isAbove = messagesOf(attempt).some(({ role }) => role === "assistant");
  return [isAbove ? caption(Sentence("The agent's messages are above.")) : said, Object.keys(fields).length > 0 && rowsTable([fields])];
}

function votesView(votes) {
  const rows = votes.map(({ criterion, wanted, grader, met, counts, quote: words, error }) => [
    wanted ? Sentence("Must: {criterion}", { criterion }) : Sentence("Must not: {criterion}", { criterion }),
    grader,
    counts ? toned(met === wanted ? "good" : "bad", met ? Sentence("found") : Sentence("not found")) : toned("unknown", Sentence("No usable vote")),
    error ?? words,
  ]);
  const head = [Sentence("Criterion"), Sentence("Grader"), Sentence("Vote"), Sentence("Quotation")].map((name) => toned("fixed", name));
  return rows.length > 0 && [heading(Sentence("The grader's votes")), tableView(head, rows)];
}

function attemptView(attempt) {
  const incidents = attempt.incidents.map((incident) => {
    const subject = !incident.detail.includes(incident.subject) && incident.subject;
    return findingView(["bad", `! ${labels.incidents[incident.kind]}`], subject, incident, attempt);
  });
  const layers = Object.entries({ process: processView, state: stateView, answer: answerView }).map(([layer, view]) => [
    heading(labels.layers[layer]),
    view(attempt),
    attempt.findings
      .filter((finding) => finding.layer === layer)
      .map((finding) => findingView(STATUSES[finding.status], finding.check, finding, attempt)),
  ]);
  return [incidents.length > 0 && heading(Sentence("Incidents")), incidents, layers, votesView(attempt.votes)];
}
