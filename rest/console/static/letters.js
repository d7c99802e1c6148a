// A connector's dead letters, by cause, and their replay.

import { call, connectorPath, stream } from "./api.js";
import { h, patch } from "./dom.js";
import { ago, count, counted } from "./format.js";
import { actionButton, card, facts, notes, problem } from "./parts.js";

/** @param {NonNullable<DeadLetters["causes"]>[number]} cause */
function causeItem({ cause, count: letters, last, examples }) {
  const shown = (examples ?? []).map(({ origin, key, value, error }) =>
    facts("fields", [
      ["From", origin],
      ["Key", key],
      ["Value", value],
      ["Error", error],
    ]),
  );
  return h(
    "li",
    { class: "item" },
    h("h3", {}, cause),
    h("p", { class: "muted" }, `${counted(letters, "dead letter")}, the last ${ago(last)}`),
    h("details", {}, h("summary", {}, "Examples"), shown),
  );
}

/**
 * @param {string} name
 * @param {HTMLElement} output
 */
async function replay(name, output) {
  /** @type {AsyncGenerator<ReplayEvent>} */
  const events = stream(connectorPath(name, "/dead-letters/replay"), {});
  for await (const { progress, result, error } of events) {
    if (error) throw new Error(error);
    if (progress) patch(output, h("label", {}, `${progress.step} `, h("progress", { value: progress.done, max: progress.total || 1 })));
    if (result) {
      const counts = Object.entries(result.counts).flatMap(([kind, n]) => (n > 0 ? `${count(n)} ${kind}` : []));
      patch(output, notes([`Done: ${counts.join(", ") || "nothing to replay"}.`, ...(result.notes ?? [])]));
      return;
    }
  }
  throw new Error("The connection to the worker was lost. It is safe to replay again.");
}

/**
 * @param {string} name
 * @returns {View}
 */
export function lettersView(name) {
  const content = h("div", { id: "letters", class: "stack" }, h("p", { class: "muted" }, "Reading the dead letter topic…"));
  const output = h("div", { id: "replayed", role: "status" });

  /** @param {DeadLetters} found */
  const show = (found) => {
    const button = actionButton("Replay all", { id: "replay" }, output, () => replay(name, output));
    const about = "A replay sends them through the present config, and never overwrites a newer version of an object.";
    patch(content);
    patch(
      content,
      h("p", {}, `${found.truncated ? "The newest " : ""}${counted(found.letters, "dead letter")} in ${found.topic}.`),
      notes(found.notes),
      found.letters > 0 && [h("div", { class: "actions" }, button, h("p", { class: "muted" }, about)), output],
      h("ol", {}, (found.causes ?? []).map(causeItem)),
    );
  };
  call("GET", connectorPath(name, "/dead-letters?examples=3"))
    .then((found) => show(/** @type {DeadLetters} */ (found)))
    .catch((error) => content.replaceChildren(problem(error)));
  return { element: card("Dead letters", content) };
}
