// All that the reader has chosen is in the address, so that it can be sent, reloaded and gone back to.
// Its keys: `trial`, the filters and `q` for the search; `tasks` and `from` for the grid; `at` for a section.

function parsed(hash) {
  const text = hash.slice(1);
  return Object.fromEntries(new URLSearchParams(text && !text.includes("=") ? { at: text } : text));
}

const here = () => parsed(location.hash);
const addressOf = (place) => `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
const namesTrials = (place) => ["trial", "q", ...Object.keys(FILTERS)].some((key) => place[key]);
const rememberScroll = () => history.replaceState({ scroll: scrollY }, "");

async function showPlace() {
  if (!trials.length) return;
  drawGrid(here());
  await drawTrials(here());
}

/** Changes some keys of the address. */
function change(keys, { replace = false } = {}) {
  rememberScroll();
  history[replace ? "replaceState" : "pushState"](history.state, "", addressOf({ ...here(), at: "", ...keys }));
  return showPlace();
}

/** Brings into view what the address names. */
function reveal() {
  const place = here();
  if (place.at) return byId(place.at)?.scrollIntoView();
  if (!trials.length) return;
  if (!place.trial) return (namesTrials(place) ? byId("trials") : place.tasks || place.from ? byId("tasks") : null)?.scrollIntoView();
  const card = byId("card");
  const { top } = card.getBoundingClientRect();
  card.focus({ preventScroll: true });
  if (top < 0 || top > innerHeight / 2) (card.offsetTop - byId("trials").offsetTop < innerHeight / 2 ? byId("trials") : card).scrollIntoView();
}

async function arrive() {
  const scroll = history.state?.scroll;
  await showPlace();
  if (scroll === undefined) reveal();
  else scrollTo(0, scroll);
}

/** A link to trials replaces the filters, and a link to a section keeps them. */
async function followLink(event) {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const place = parsed(link.hash);
  await change(place.at ? place : { ...NO_FILTERS, ...place });
  reveal();
}

function startAddress() {
  let scrolling;
  history.scrollRestoration = "manual";
  addEventListener("click", followLink);
  addEventListener("popstate", arrive);
  addEventListener("scroll", () => {
    clearTimeout(scrolling);
    scrolling = setTimeout(rememberScroll, 200);
  });
  addEventListener("popstate", () => clearTimeout(scrolling));
  return arrive();
}
