/** A figure's state in the page's address. A name that begins with `_` is kept out of it. */

/** @typedef {import("./figure.js").State} State */

// Browsers refuse to rewrite the address on every frame, so after a burst the writes are spaced.
const BURST = 20;
const SPACING = 400; // Milliseconds.
let timer = 0;
let owedUntil = 0;

/** The part of the address that belongs to a figure with these defaults. @param {State} defaults */
export function readLink(defaults) {
  const entries = [...new URLSearchParams(location.search)];
  return Object.fromEntries(entries.filter(([name]) => name in defaults && name[0] !== "_"));
}

/** Put what differs from the defaults in the address, and in links marked `data-keeps-state`.
 * @param {State} state @param {State} defaults */
export function writeLink(state, defaults) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(state)) {
    if (name[0] === "_" || String(value) === String(defaults[name])) query.delete(name);
    else query.set(name, value);
  }
  const search = String(query).replaceAll("%2C", ",");
  for (const link of document.querySelectorAll("a")) {
    if ("keepsState" in link.dataset) link.search = search;
  }
  const write = () => {
    owedUntil = Math.max(owedUntil, performance.now()) + SPACING;
    history.replaceState(null, "", Object.assign(new URL(location.href), { search }));
  };
  clearTimeout(timer);
  const wait = owedUntil - BURST * SPACING - performance.now();
  if (wait > 0) timer = setTimeout(write, wait);
  else write();
}
