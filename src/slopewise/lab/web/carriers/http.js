/** Reaches scenes on the lab's own server, and waits for the server if it has gone away. */

const RETRY = 1000; // Milliseconds.

/**
 * Every carrier exports this. `report` shows a line about the connection; "" takes it down.
 * @param {{lang: string, words: Record<string, string>, report: (status: string) => void}} page
 * @returns {import("../figure.js").Call}
 */
export function connect({ lang, words, report }) {
  let isAway = false;
  return async (name, state) => {
    const address = new URL(`../../call/${lang}/${name}`, import.meta.url);
    const request = { method: "POST", body: JSON.stringify(state) };
    while (true) {
      const response = await fetch(address, request).catch(() => null);
      if (isAway === Boolean(response)) report(response ? "" : words.offline);
      isAway = !response;
      if (response) return response.json();
      await new Promise((resume) => setTimeout(resume, RETRY));
    }
  };
}
