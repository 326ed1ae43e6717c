/** Reaches scenes in a worker that runs the engine in this browser. */

/**
 * @typedef {Record<string, {size: number, version: string}>} Files What `engine/` holds.
 * @typedef {{percent?: number, ready?: true, failure?: string}} News How the engine is doing.
 * @typedef {{id: number, reply?: string, error?: string}} Answer
 * @typedef {{request: object, resolve: (reply: any) => void, reject: (e: Error) => void}} Pending
 */

/** @type {typeof import("./http.js").connect} */
export function connect({ lang, words, report }) {
  /** @type {Map<number, Pending>} */
  const waiting = new Map();
  let calls = 0;
  /** @type {Promise<Worker | MessagePort | void> | null} */
  let engine = start();

  function start() {
    return open(hear).catch((error) => hear({ failure: error.message }));
  }

  /** @param {News & Partial<Answer>} message */
  function hear({ percent, ready, failure, id, reply, error }) {
    if (id !== undefined) {
      if (reply) waiting.get(id)?.resolve(JSON.parse(reply));
      else waiting.get(id)?.reject(new Error(error));
      waiting.delete(id);
    } else if (failure) {
      report(words.engine_failed.replace("{reason}", () => failure));
      for (const { reject } of waiting.values()) reject(new Error(failure));
      waiting.clear();
      engine = null; // The next change tries again.
    } else if (ready) report("");
    else if (percent === 100) report(words.engine_starting);
    else report(words.engine_loading.replace("{percent}", String(percent)));
  }

  // While a page waits in the browser's history, a shared worker may end without telling it.
  addEventListener("pageshow", ({ persisted }) => {
    if (persisted && engine) {
      engine = engine.then((port) => (port instanceof Worker ? port : start()));
      for (const { request } of waiting.values()) send(request);
    }
  });

  /** @param {object} request */
  function send(request) {
    engine ??= start();
    engine.then((port) => port?.postMessage(request));
  }

  return (name, state) =>
    new Promise((resolve, reject) => {
      const request = { id: ++calls, name, state: JSON.stringify(state), lang };
      waiting.set(request.id, { request, resolve, reject });
      send(request);
    });
}

/** @param {URL} address */
async function download(address) {
  const response = await fetch(address, { cache: "no-cache" });
  if (!response.ok) throw new Error(`${address.pathname.split("/").at(-1)}: ${response.status}`);
  return response.text();
}

/** A shared worker outlives the page, so the next lesson finds the engine running.
 * @param {(message: News & Partial<Answer>) => void} hear */
async function open(hear) {
  const list = new URL("../../engine/files.json", import.meta.url);
  const script = new URL("pyodide-worker.js", import.meta.url);
  // A worker whose script is missing does not always report an error, so that is fetched too.
  const [listed] = await Promise.all([list, script].map(download));
  /** @type {Files} */
  const files = JSON.parse(listed);
  // Named for what it runs, so that a newly published site does not join an older engine.
  const name = Object.values(files).reduce((all, { version }) => all + version, "");
  const options = { name, type: /** @type {const} */ ("module"), extendedLifetime: true };
  /** @param {typeof Worker | typeof SharedWorker} Kind @returns {Promise<Worker | MessagePort>} */
  const join = (Kind) =>
    new Promise((resolve, reject) => {
      const worker = new Kind(script, options);
      const port = "port" in worker ? worker.port : worker;
      worker.onerror = () => reject(new Error("pyodide-worker.js"));
      port.onmessage = (/** @type {MessageEvent} */ { data }) => {
        resolve(port);
        hear(data);
      };
      port.postMessage({ files });
    });
  // Some browsers have no shared workers, and some deny them to a frame in another site's page.
  return join(globalThis.SharedWorker).catch(() => join(Worker));
}
