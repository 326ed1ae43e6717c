/** What the user can take away: files, and the lines that repeat the run. */
import { box, button, caption } from "../controls.js";

const COMMAND = navigator.userAgent.includes("Windows") ? "windowsCommand" : "command";

/** @param {import("../figure.js").Figure} figure
 * @param {import("./workspace.js").Workspace} workspace
 * @returns {(run: any) => import("../dom.js").Node} */
export function takeaway(figure, workspace) {
  const { words } = figure;
  let copied = { text: "", said: "" };
  /** @type {{run: any, name: string, text: string, isShown?: boolean} | null} The last download. */
  let file = null;

  /** @param {string} id @param {string} title @param {string | null} text */
  function listing(id, title, text) {
    if (!text) return null;
    // Unlike `navigator.clipboard`, this works in a sandboxed frame and without HTTPS.
    const copy = () => {
      const pre = figure.root.querySelector(`pre[data-readout="${id}"]`);
      if (pre) getSelection()?.selectAllChildren(pre);
      copied = { text, said: words[document.execCommand("copy") ? "copied" : "selected"] };
      figure.redraw();
    };
    const name = text === copied.text ? copied.said : words.copy;
    return box("listing", box("lead", ["span", {}, title], button(name, copy, { kind: "quiet" })), [
      "pre",
      { "data-readout": id, tabindex: id === "file" && 0 },
      ...text.split(/(--[\w-]+)/).map(unbroken),
    ]);
  }

  /** @param {any} run @param {string} _download */
  async function download(run, _download) {
    const failure = () => ({ scene: null, error: { message: words.failed } });
    const { scene, error } = await figure
      .call("workbench", { ...figure.shown, _download })
      .catch(failure);
    if (scene?.isMissing) return figure.set({}); // The workspace then sends the table again.
    if (error) return workspace.tell(error);
    save(scene.download);
    file = { run, ...scene.download };
    figure.redraw();
  }

  /** A frame cannot tell whether its sandbox has swallowed a download. @param {any} run */
  function fallback(run) {
    const last = file;
    if (window === window.top || !last || last.run !== run) return null;
    if (last.isShown) return listing("file", last.name, last.text);
    const show = () => {
      last.isShown = true;
      figure.redraw();
    };
    return box("lead", caption(words.blocked), button(words.as_text, show, { kind: "quiet" }));
  }

  return (run) => {
    const hasDiverged = run.outcome.id === "diverged";
    const kinds = ["model", "predictions", ...(figure.shown.table === "own" ? [] : ["table"])];
    const buttons = kinds.map((kind) =>
      button(words.downloads[kind], () => download(run, kind), {
        disabled: kind !== "table" && hasDiverged,
      }),
    );
    const isPasted = workspace.current.upload?.name === "";
    return box(
      "ledger takeaway",
      box(
        "lead",
        ["p", { class: "heading" }, words.take],
        ...buttons,
        hasDiverged && caption(words.no_model),
        isPasted && caption(figure.say("save_first", { name: run.file })),
      ),
      fallback(run),
      box(
        "halves",
        listing("command", words.command, run[COMMAND]),
        listing("python", words.python, run.python),
      ),
    );
  };
}

/** Every second part is a flag, in which a line must not break. @param {string} part @param {number} i */
function unbroken(part, i) {
  return i % 2 ? ["span", {}, part] : part;
}

/** @param {{name: string, text: string}} file */
function save({ name, text }) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
