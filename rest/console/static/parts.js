// Pieces that several views use.

import { byId, h } from "./dom.js";
import { messageOf, words } from "./format.js";

/** @import { Attributes, Child } from "./dom.js" */

/**
 * @param {string} name
 * @param {string} tab
 */
export const connectorLink = (name, tab = "") => `#/connectors/${encodeURIComponent(name)}/${tab}`;

const tones = Object.entries({
  good: ["ok", "running", "stored"],
  warn: ["behind", "retrying", "unassigned", "restarting", "unknown", "unverified", "waiting"],
  bad: ["failed", "stuck", "bad"],
});

/** @param {string} state */
export function badge(state) {
  const word = state.toLowerCase();
  return h("span", { class: `badge ${tones.find(([, states]) => states.includes(word))?.[0] ?? ""}` }, words(word));
}

/**
 * @param {string} title
 * @param {...Child} children
 */
export const card = (title, ...children) => h("section", { class: "card" }, h("h2", {}, title), children);

/**
 * @param {string} className
 * @param {[string, Child][]} pairs
 */
export const facts = (className, pairs) =>
  h(
    "dl",
    { class: className },
    pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

/** @param {Record<string, unknown>} fields */
export const fieldList = (fields) =>
  facts(
    "fields",
    Object.entries(fields).map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]),
  );

/**
 * @param {string[]} head
 * @param {Child[][]} rows
 */
export function table(head, rows) {
  const header = head.map((name) => h("th", { scope: "col" }, name));
  const body = rows.map((row) => row.map((cell) => h("td", {}, cell))).map((cells) => h("tr", {}, cells));
  return h("table", {}, h("thead", {}, h("tr", {}, header)), h("tbody", {}, body));
}

/** @param {unknown} error */
export const problem = (error) => h("p", { class: "problem", role: "alert" }, messageOf(error));

/** @param {string[] | undefined} list */
export const notes = (list) => (list ?? []).map((note) => h("p", { class: "note" }, note));

let noticeTimer = 0;

/**
 * Tells everyone, screen readers included, how an action went.
 * @param {string} text
 */
export function announce(text) {
  byId("notice").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => byId("notice").replaceChildren(), 6000);
}

/**
 * Returns a listener that runs one action at a time, and shows its error in `output`. The control is
 * not disabled meanwhile, as that would drop the keyboard's focus.
 * @param {HTMLElement} control
 * @param {HTMLElement} output
 * @param {() => Promise<unknown>} action
 * @returns {(event: Event) => Promise<void>}
 */
export function guarded(control, output, action) {
  return async (event) => {
    event.preventDefault();
    if (control.ariaDisabled) return;
    control.ariaDisabled = "true";
    output.replaceChildren();
    try {
      await action();
    } catch (error) {
      output.replaceChildren(problem(error));
    } finally {
      control.ariaDisabled = null;
    }
  };
}

/**
 * @param {string} label
 * @param {Attributes} attributes
 * @param {HTMLElement} output
 * @param {() => Promise<unknown>} action
 */
export function actionButton(label, attributes, output, action) {
  const button = h("button", { type: "button", ...attributes }, label);
  button.addEventListener("click", guarded(button, output, action));
  return button;
}
