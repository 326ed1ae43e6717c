/** The far end of `pyodide.js`: starts Python once, and answers every page that connects. */

/**
 * @typedef {import("./pyodide.js").Files} Files
 * @typedef {import("./pyodide.js").News} News
 * @typedef {(name: string, state: string, lang: string) => string} Engine
 */

const ANSWER = `
import json
from slopewise.lab.scenes import reply
lambda name, state, lang: reply(name, json.loads(state), lang)
`;
const scope = /** @type {any} */ (globalThis);
/** @type {Set<MessagePort>} */
const pages = new Set();
/** @type {News} */
let news = { percent: 0 };
/** @type {Promise<Engine>} */
let engine;

if ("onconnect" in scope) scope.onconnect = (/** @type {MessageEvent} */ e) => serve(e.ports[0]);
else serve(scope);

/** @param {MessagePort} page */
function serve(page) {
  page.onmessage = async ({ data: { files, id, name, state, lang } }) => {
    if (files) {
      pages.add(page);
      page.postMessage(news);
      engine ??= start(files);
      return engine.catch(fail);
    }
    try {
      page.postMessage({ id, reply: (await engine)(name, state, lang) });
    } catch (/** @type {any} */ error) {
      if (error.pyodide_fatal_error) fail(error);
      else page.postMessage({ id, error: String(error) });
    }
  };
}

/** @param {News} latest */
function tell(latest) {
  news = latest;
  for (const page of pages) page.postMessage(news);
}

/** Closing lets the next attempt start afresh. @param {Error} error */
function fail(error) {
  tell({ failure: (error.message || String(error)).trim().split("\n").at(-1) });
  scope.close();
}

/** @param {Files} files @returns {Promise<Engine>} */
async function start(files) {
  const address = (/** @type {string} */ name) =>
    new URL(`../../engine/${name}?${files[name].version}`, import.meta.url).href;
  const [{ loadPyodide }, { default: createPyodideModule }, contents] = await Promise.all([
    import(address("pyodide.js")),
    import(address("pyodide.asm.js")),
    download(files, address),
  ]);
  // Pyodide gets its files from memory: it can reach no host, and no host can mislabel them.
  const headers = { "Content-Type": "application/wasm" };
  scope.fetch = async (/** @type {URL} */ url) =>
    new Response(contents[String(url).replace(/.*\//, "")], { headers });
  // Where the browser cannot run it, Pyodide only logs a warning and then waits for ever.
  const instantiate = WebAssembly.instantiateStreaming;
  scope.WebAssembly.instantiateStreaming = (/** @type {[Response, any]} */ ...parts) =>
    instantiate(...parts).catch(fail);

  const indexURL = new URL("../../engine/", import.meta.url).href;
  const python = await loadPyodide({ indexURL, createPyodideModule });
  const extractDir = python.runPython("import site; site.getsitepackages()[0]");
  for (const name of ["libraries.zip", "slopewise.zip"]) {
    python.unpackArchive(await contents[name].arrayBuffer(), "zip", { extractDir });
  }
  const answer = python.runPython(ANSWER);
  tell({ ready: true });
  return answer;
}

/** Every file but the scripts. @param {Files} files @param {(name: string) => string} address */
async function download(files, address) {
  const names = Object.keys(files).filter((name) => !name.endsWith(".js"));
  const total = names.reduce((sum, name) => sum + files[name].size, 0);
  let received = 0;
  /** @type {TransformerTransformCallback<Uint8Array, Uint8Array>} */
  const transform = (chunk, stream) => {
    received += chunk.length;
    const percent = 10 * Math.floor((10 * received) / total); // Screen readers say each one.
    if (percent !== news.percent) tell({ percent });
    stream.enqueue(chunk);
  };
  /** @type {Record<string, Blob>} */
  const contents = {};
  const fetches = names.map(async (name) => {
    const { ok, status, body } = await fetch(address(name));
    if (!ok) throw new Error(`${name}: ${status}`);
    contents[name] = await new Response(
      body?.pipeThrough(new TransformStream({ transform })),
    ).blob();
  });
  await Promise.all(fetches);
  return contents;
}
