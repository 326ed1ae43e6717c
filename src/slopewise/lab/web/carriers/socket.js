/** A WebSocket for short calls, one at a time. Its round trip takes half as long as a request's. */

const LONGEST = 100_000; // Characters. Longer calls go as requests, which the server can queue.

export class Socket {
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {((reply: string | null) => void) | null} */
  #waiting = null;

  /** @param {URL} address */
  constructor(address) {
    this.address = address.href.replace("http", "ws");
    addEventListener("pagehide", () => this.#socket?.close()); // Or Back must load the page anew.
  }

  /** It can be opened again after it has closed, but not after it was refused, as by a proxy. */
  open() {
    if (this.#socket) return;
    const socket = new WebSocket(this.address);
    this.#socket = socket;
    socket.onmessage = ({ data }) => this.#settle(data);
    socket.onopen = () => {
      socket.onclose = () => {
        this.#socket = null;
        this.#settle(null);
      };
    };
  }

  /** The reply, or null if the socket cannot carry this call now.
   * @param {string} name @param {string} body @returns {Promise<string | null> | null} */
  ask(name, body) {
    const isFree = this.#socket?.readyState === WebSocket.OPEN && !this.#waiting;
    if (!isFree || body.length > LONGEST) return null;
    this.#socket?.send(`${name} ${body}`);
    return new Promise((resolve) => {
      this.#waiting = resolve;
    });
  }

  /** @param {string | null} reply */
  #settle(reply) {
    this.#waiting?.(reply);
    this.#waiting = null;
  }
}
