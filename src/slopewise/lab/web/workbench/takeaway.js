/** What the user can take away: files, and the lines that repeat the run. */
import { box, button, caption } from "../controls.js";

const COMMAND = navigator.userAgent.includes("Windows") ? "windowsCommand" : "command";

/** @param {import("../figure.js").Figure} figure
 * @returns {(isPasted: boolean) => import("../dom.js").Node} */
export function takeaway(figure) {
  const { words } = figure;
  let copied = "";

  /** @param {string} id @param {string | null} text */
  function listing(id, text) {
    if (!text) return null;
    const copy = async () => {
      await navigator.clipboard.writeText(text);
      copied = text;
      figure.redraw();
    };
    // A page that is not served securely has no clipboard. One click still selects the text.
    const name = text === copied ? words.copied : words.copy;
    return box(
      "listing",
      box(
        "lead",
        ["span", {}, words[id]],
        navigator.clipboard && button(name, copy, { kind: "quiet" }),
      ),
      ["pre", { "data-readout": id }, ...text.split(/(--[\w-]+)/).map(unbroken)],
    );
  }

  return (isPasted) => {
    const { scene, shown } = figure;
    if (scene.download) save(scene.download);
    scene.download = null;
    const kinds = ["model", "predictions", ...(shown.table === "own" ? [] : ["table"])];
    const buttons = kinds.map((kind) =>
      button(words.downloads[kind], () => figure.set({ _download: kind }), {
        disabled: kind !== "table" && scene.outcome.id === "diverged",
      }),
    );
    return box(
      "ledger takeaway",
      box(
        "lead",
        ["p", { class: "heading" }, words.take],
        ...buttons,
        scene.outcome.id === "diverged" && caption(words.no_model),
        isPasted && caption(figure.say("save_first", { name: scene.file })),
      ),
      box("halves", listing("command", scene[COMMAND]), listing("python", scene.python)),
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
