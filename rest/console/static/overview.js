// One connector's figures, and its pipeline.

import { chart } from "./charts.js";
import { h, patch, svg } from "./dom.js";
import { ago, catchUp, count, counted, duration, perSecond, storeName, words } from "./format.js";
import { badge, card, connectorLink, facts, table } from "./parts.js";

/**
 * @param {Stage} stage
 * @param {boolean} slowest
 */
function stageBox(stage, slowest) {
  const percent = Math.round(100 * stage.load);
  const filtered = stage.dropped - stage.errors;
  return h(
    "li",
    { class: slowest ? "stage slowest" : "stage" },
    h("h3", {}, stage.name.replace(":", ": ")),
    h("p", {}, h("strong", {}, duration(stage.seconds_per_record)), h("span", { class: "muted" }, " each")),
    svg("svg", { class: "load", "aria-hidden": "true" }, svg("rect", { width: `${percent}%`, height: "100%" })),
    h("p", { class: "muted" }, `${percent}% busy`),
    slowest && h("p", { class: "flag" }, "slowest"),
    filtered > 0 && h("p", { class: "muted" }, `${count(filtered)} filtered out`),
    stage.errors > 0 && h("p", { class: "errors" }, counted(stage.errors, "error")),
  );
}

/** @param {Overview} c */
function pipeline(c) {
  const partitions = c.topics.reduce((sum, topic) => sum + topic.partitions, 0);
  const end = (/** @type {string} */ title, /** @type {import("./dom.js").Child[]} */ lines) =>
    h(
      "li",
      { class: "stage end" },
      h("h3", {}, title),
      lines.map((line) => line && h("p", { class: "muted" }, line)),
    );
  const letters = counted(c.records.dead_letter ?? 0, "dead letter");
  return h(
    "ol",
    { class: "pipeline" },
    end("Kafka", [counted(partitions, "partition"), `${perSecond(c.incoming)} coming in`]),
    c.stages.map((stage) => stageBox(stage, stage.name === c.slowest_stage)),
    end(storeName(c.class), [
      `${count(c.records.stored ?? 0)} stored`,
      c.dead_letter_topic && h("a", { href: connectorLink(c.name, "dead-letters") }, letters),
    ]),
  );
}

/** @param {Overview} c */
function content(c) {
  const lasting = ["failed", "retrying"].includes(c.condition);
  const error =
    c.last_error && card(`Last error, ${ago(c.last_error.at)}`, h("pre", { class: lasting && "problem" }, c.last_error.message));
  const totals = Object.entries({ ...c.records, ...c.counters }).filter(([name, n]) => n > 0 || name === "stored");
  const tasks = c.tasks.map((task) => [
    String(task.id),
    badge(task.state === "RUNNING" && task.trace ? "retrying" : task.state),
    task.worker_id,
  ]);
  const topics = c.topics.map((topic) => [topic.name, count(topic.partitions), count(topic.lag)]);
  const advice = c.advice.map((text) => h("p", { class: "note" }, text));
  // Each part keeps its place when another comes or goes, so that an update moves nobody's focus.
  return [
    h("div", { class: "stack" }, lasting && error),
    facts("card figures large", [
      ["Rate", perSecond(c.rate)],
      ["Lag", count(c.lag)],
      ["Catch-up", catchUp(c)],
      ["p99 latency", c.delay_seconds ? `≤ ${duration(c.delay_seconds.p99)}` : duration(null)],
    ]),
    h("div", { class: "columns" }, card("Records a second", chart(c.name, "rate")), card("Lag, in records", chart(c.name, "lag"))),
    card("Pipeline", pipeline(c), advice),
    h("div", { class: "stack" }, !lasting && error),
    h(
      "div",
      { class: "columns" },
      card("Tasks", table(["Task", "State", "Worker"], tasks)),
      card("Topics", table(["Topic", "Partitions", "Lag"], topics)),
      card(
        "Since the workers started",
        facts(
          "totals",
          totals.map(([name, n]) => [words(name), count(n)]),
        ),
      ),
    ),
  ];
}

/**
 * @param {string} name
 * @returns {View}
 */
export function overviewView(name) {
  const element = h("div", { class: "stack" });
  return {
    element,
    update(connectors) {
      const c = connectors.find((c) => c.name === name);
      patch(element, c && content(c));
    },
  };
}
