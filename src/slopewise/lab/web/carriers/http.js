/** Reaches scenes on the lab's own server, and waits for the server if it has gone away. */
import { Socket } from "./socket.js";

const RETRY = 1000; // Milliseconds.

/**
 * Every carrier exports this. `report` shows a line about the connection; "" takes it down.
 * @param {{lang: string, words: Record<string, string>, report: (status: string) => void}} page
 * @returns {import("../figure.js").Call}
 */
export function connect({ lang, words, report }) {
  const socket = new Socket(new URL(`../../call/${lang}`, import.meta.url));
  let isAway = false;
  return async (name, state) => {
    const body = JSON.stringify(state);
    const reply = await socket.ask(name, body);
    if (reply) return JSON.parse(reply);
    const address = new URL(`../../call/${lang}/${name}`, import.meta.url);
    while (true) {
      const response = await fetch(address, { method: "POST", body }).catch(() => null);
      if (isAway === Boolean(response)) report(response ? "" : words.offline);
      isAway = !response;
      if (response) {
        socket.open();
        return response.json();
      }
      await new Promise((resume) => setTimeout(resume, RETRY));
    }
  };
}
