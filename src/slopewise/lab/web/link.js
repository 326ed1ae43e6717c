/** A figure's state in the page's address. A name that begins with `_` is kept out of it. */

/** @typedef {import("./figure.js").State} State */

// Rewriting the address is slow and browsers ration it, so a drag is written when it pauses.
const PAUSE = 150; // Milliseconds.
const MOST_IN_A_ROW = 5;
let query = new URLSearchParams(location.search);
let timer = 0;
let inARow = 0;

addEventListener("click", write, true); // A link may be followed before the pause is over.

/** The part of the address that belongs to a figure with these defaults. @param {State} defaults */
export function readLink(defaults) {
  const entries = [...new URLSearchParams(location.search)];
  return Object.fromEntries(entries.filter(([name]) => name in defaults && name[0] !== "_"));
}

/** Start the address afresh with these settings, keeping only `embed`. @param {State} settings */
export function newLink(settings) {
  const embed = query.get("embed");
  query = new URLSearchParams({ ...settings, ...(embed && { embed }) });
}

/** Put what differs from the defaults in the address, and in links marked `data-keeps-state`.
 * @param {State} state @param {State} defaults */
export function writeLink(state, defaults) {
  for (const [name, value] of Object.entries(state)) {
    if (name[0] === "_" || String(value) === String(defaults[name])) query.delete(name);
    else query.set(name, value);
  }
  if (++inARow <= MOST_IN_A_ROW) write();
  clearTimeout(timer);
  addEventListener("beforeunload", write); // Or Back would return to an older state.
  timer = setTimeout(() => {
    removeEventListener("beforeunload", write);
    inARow = 0;
    write();
  }, PAUSE);
}

function write() {
  const search = String(query).replaceAll("%2C", ",");
  for (const link of document.querySelectorAll("a")) {
    if ("keepsState" in link.dataset) link.search = search;
  }
  const address = Object.assign(new URL(location.href), { search });
  if (address.href !== location.href) history.replaceState(history.state, "", address);
}
