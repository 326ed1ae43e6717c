/**
 * Showing a description of some elements, changing only what differs from last time.
 *
 * A node is `[tag, attributes, ...children]`, text, a number, an element to be placed as it is,
 * or a falsy value that holds a place. Text never becomes markup.
 * @typedef {any[] | string | number | Element | null | undefined | false} Node
 */

/** @type {Record<string, string>} */
const NAMESPACES = {
  svg: "http://www.w3.org/2000/svg",
  math: "http://www.w3.org/1998/Math/MathML",
};
/** @type {WeakMap<Element, Record<string, any>>} */
const applied = new WeakMap();

/** @type {EventTarget | null} What the user last pressed or typed in. */
let lastUsed = null;

/** A field keeps the user's own text until they turn to something else, even if it keeps the focus,
 * as it does on a touch screen. @param {HTMLElement} root */
export function watchEditing(root) {
  for (const kind of ["pointerdown", "keydown", "input"]) root.addEventListener(kind, note, true);
}

/** @param {Event} event */
function note({ target }) {
  lastUsed = target;
}

/** A number for reading: 0.0833, 2.825, −1.2e7. @param {number} value */
export function format(value, digits = 4) {
  const size = Math.abs(value);
  let text = String(Number(value.toPrecision(digits)));
  if (size >= 1e5 || (size > 0 && size < 1e-4)) {
    text = Number(value.toPrecision(Math.min(digits, 3))).toExponential();
  } else if (size >= 0.01 && size < 1 && digits > 3) {
    text = String(Number(value.toFixed(digits)));
  }
  return typeset(text);
}

/** A written number, with true minus signs and no plus. @param {string} text */
export function typeset(text) {
  return text.replace("+", "").replaceAll("-", "−");
}

/** Make `nodes` the children of `parent`. @param {Element} parent @param {Node[]} nodes */
export function patch(parent, nodes) {
  let old = parent.firstChild;
  for (const node of nodes) {
    const fresh = realize(node, old, parent);
    if (!old) parent.append(fresh);
    else if (fresh !== old) old.replaceWith(fresh);
    old = fresh.nextSibling;
  }
  while (old?.parentNode === parent) parent.lastChild?.remove();
}

/** @param {Node} node @param {ChildNode | null} old @param {Element} parent */
function realize(node, old, parent) {
  if (node instanceof Element) return node;
  if (!Array.isArray(node)) {
    const text = typeof node === "number" ? format(node) : node || "";
    if (!(old instanceof Text)) return new Text(text);
    if (old.data !== text) old.data = text;
    return old;
  }
  const [tag, attributes, ...children] = node;
  const element =
    old instanceof Element && old.localName === tag && applied.has(old)
      ? old
      : document.createElementNS(NAMESPACES[tag] ?? parent.namespaceURI, tag);
  const before = applied.get(element) ?? {};
  for (const name in before) if (!(name in attributes)) assign(element, name, null);
  for (const name in attributes) {
    const isLive = name === "value" || name === "checked"; // The user changes these too.
    if (isLive || attributes[name] !== before[name]) assign(element, name, attributes[name]);
  }
  applied.set(element, attributes);
  patch(element, children);
  return element;
}

/** @param {any} element @param {string} name @param {any} value */
function assign(element, name, value) {
  if (name.startsWith("on") || name === "checked") element[name] = value;
  else if (name === "value" && element.localName !== "option") {
    // An option is not edited, and without the attribute its value would be its text.
    const isBeingEdited = element === lastUsed && element.getRootNode().activeElement === element;
    if (value != null && !isBeingEdited && element.value !== String(value)) element.value = value;
  } else if (name === "style") {
    element.style.cssText = value ?? ""; // The security policy forbids the attribute.
  } else if (value == null || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value);
}
