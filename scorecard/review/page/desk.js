const desk = { reviewer: null, items: [], at: -1, entry: null, busy: false, saving: false };
const isOpen = (item) => item.accepted === null;
const isExample = (item) => item.example;

/** Whether the browser holds something of the reviewer's that the ledger does not. */
function hasDraft(item) {
  return Boolean(draftOf(desk.reviewer, item.id)?.touched);
}

function show(screen) {
  for (const id of ["welcome", "finished", "work"]) byId(id).hidden = id !== screen;
  for (const id of ["moves", "who", "count"]) byId(id).hidden = screen === "welcome";
  byId("help").hidden = screen !== "work";
}

function draw() {
  desk.entry?.sync();
  if (desk.entry) drawForm(desk.entry);
}

/** One exchange with the server at a time. A failure is shown, and leaves the page as it was. */
async function exchange(work) {
  if (desk.busy) return;
  document.body.setAttribute("aria-busy", (desk.busy = true));
  try {
    await work();
    tell("problem", "");
  } catch (error) {
    tell("problem", error.message);
  } finally {
    desk.busy = desk.saving = false;
    draw();
    document.body.setAttribute("aria-busy", false);
  }
}

async function loadQueue(name) {
  const { reviewer, items, not_run } = await ask("queue", { reviewer: name });
  Object.assign(desk, { reviewer, items });
  tell("reviewer", reviewer);
  tell("not-run", not_run ? Sentence("Trials that have not run yet: {count}. Reload to look for them.", { count: not_run }) : "");
}

function askForName() {
  draw();
  desk.entry = null;
  byId("name").value = desk.reviewer ?? stored.get() ?? "";
  show("welcome");
  byId("name").focus();
  byId("name").select();
}

async function begin(name) {
  await loadQueue(name);
  history.replaceState({ ...history.state, reviewer: desk.reviewer }, "");
  stored.set(desk.reviewer);
  const left = desk.items.findIndex((item) => item.id === stored.get(desk.reviewer));
  await visit(left >= 0 ? left : desk.items.findIndex(isOpen));
  byId("guide").hidden = !desk.items.every(isOpen);
  byId("guide-practice").hidden = !desk.items.some(isExample);
}

/** Shows the item at this index, or the closing screen for -1. */
async function visit(index) {
  const item = desk.items[index];
  const found = item && (await ask("item", { reviewer: desk.reviewer, id: item.id }));
  desk.entry?.sync();
  document.activeElement?.blur();
  if (index !== desk.at) byId("guide").hidden = true;
  Object.assign(desk, { at: index, entry: item ? new Entry(desk.reviewer, found) : null });
  stored.set(item?.id ?? null, desk.reviewer);
  show(item ? "work" : "finished");
  drawProgress(item);
  if (!item) return drawFinished();
  resetForm(desk.entry);
  tell("stage", stageText(item));
  byId("evidence").replaceChildren(...evidenceView(found.shown).filter(Boolean));
  byId("evidence").focus({ preventScroll: true });
  draw();
  if (found.lesson) byId("effect").scrollIntoView({ block: "center" });
  else scrollTo(0, 0);
}

function stageText(item) {
  if (item.example) return Sentence("Practice: this example has a known result, and your first answer counts. Judge it by the task and its sources.");
  const examples = desk.items.filter(isExample);
  if (!examples.length || examples.some(isOpen) || !desk.items.every((other) => other.example || isOpen(other))) return "";
  const score = { right: examples.filter((example) => example.rightly).length, all: examples.length };
  return Sentence("Practice is over: you judged {right} of {all} rightly. The real trials begin here, and the clocks now measure your time on each.", score);
}

function drawProgress(item) {
  const alike = desk.items.filter((other) => other.example === Boolean(item?.example));
  const counts = { at: alike.indexOf(item) + 1, all: alike.length, done: alike.length - alike.filter(isOpen).length };
  const trial = settings.sample ? Sentence("Sampled trial {at} of {all}", counts) : Sentence("Trial {at} of {all}", counts);
  const place = item?.example ? Sentence("Example {at} of {all}", counts) : trial;
  tell("count", [item && place, Sentence("{done} decided", counts)].filter(Boolean).join(" · "));
  Object.assign(byId("progress"), { max: counts.all || 1, value: counts.done });
}

function drawFinished() {
  const unsaved = desk.items.filter(hasDraft);
  tell("finished-title", unsaved.length ? Sentence("Some changes are not saved") : Sentence("Nothing is left to review"));
  const warning = Sentence("The ledger still has your earlier entry on these trials. Open each, and save your change or drop it.");
  tell("finished-words", unsaved.length ? warning : Sentence("Every entry is in the ledger. You can close this tab, or press L to go back to one."));
  byId("finished-words").className = unsaved.length ? "notice bad" : "";
  byId("unsaved").replaceChildren(...unsaved.map(entryButton));
}

async function saveAndGoOn() {
  const { entry, items, at } = desk;
  if (!CLOCKS.every((clock) => timeField(clock).reportValidity())) throw new Error(TIME_HELP);
  desk.saving = true;
  draw();
  await entry.save();
  if (entry.inConflict) {
    draw();
    return byId("conflict").scrollIntoView({ block: "center" });
  }
  items[at].accepted = entry.accepted;
  if (entry.isExample || !items.some(isOpen)) await loadQueue(desk.reviewer);
  if (entry.isExample && !entry.lesson) return visit(at);
  const ahead = desk.items.findIndex((item, index) => index > at && isOpen(item));
  await visit(ahead >= 0 ? ahead : desk.items.findIndex(isOpen));
}

function replaceSaved(entry) {
  entry.basis = entry.saved.at;
  exchange(saveAndGoOn);
}

/** The entry that was saved may be newer than the list. */
function keepSaved(entry) {
  entry.discard();
  desk.items[desk.at].accepted = entry.accepted;
}

function step(by) {
  const index = desk.at < 0 ? (by < 0 ? desk.items.length - 1 : 0) : desk.at + by;
  if (desk.items[index]) exchange(() => visit(index));
  else if (by > 0 && !desk.items.some(isOpen)) exchange(() => visit(-1));
}

function entryButton(item) {
  const index = desk.items.indexOf(item);
  const [tone, mark] = isOpen(item) ? ["open", "·"] : item.accepted ? ["good", "✓"] : ["bad", "✗"];
  const button = element(
    "button",
    element(`span.mark.${tone}`, mark),
    element("b", item.example ? Sentence("Example {at}", { at: index + 1 }) : item.id),
    element("span.words", plain(`${item.task_id} · ${item.task}`)),
    hasDraft(item) && element("span.chip.unknown", Sentence("draft")),
  );
  button.setAttribute("aria-current", index === desk.at);
  button.onclick = () => {
    byId("entries").close();
    exchange(() => visit(index));
  };
  return button;
}

function listEntries() {
  draw();
  const buttons = desk.items.map(entryButton);
  byId("entry-list").replaceChildren();
  for (const button of buttons) byId("entry-list").append(button);
  byId("entries").showModal();
  buttons[Math.max(0, desk.at)]?.focus();
}

byId("welcome").onsubmit = (event) => {
  event.preventDefault();
  exchange(() => begin(byId("name").value));
};

exchange(() => {
  const known = history.state?.reviewer ?? settings.reviewer;
  return known ? begin(known) : askForName();
});
