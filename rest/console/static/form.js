// The config form. The worker's validation says which keys there are, so the form follows what is typed:
// naming a transform brings up its type, and a type its keys.

import { call, Outdated, parseExactly, readConfig, replaceConfig } from "./api.js";
import { h, patch } from "./dom.js";
import { field } from "./field.js";
import { counted, messageOf } from "./format.js";
import { announce, card, connectorLink, guarded, notes, problem } from "./parts.js";
import { trialCard } from "./trial.js";

const classKey = "connector.class";
const typingPauseMillis = 300;

/**
 * @param {string} [name]
 * @returns {Promise<{ config: Config, etag: string }>}
 */
async function firstConfig(name) {
  if (name !== undefined) return readConfig(name);
  /** @type {{ class: string }[]} */
  const sinks = await call("GET", "connector-plugins");
  return { config: { [classKey]: sinks[0]?.class ?? "" }, etag: "" };
}

/**
 * Reads a config that is flat, or `{name, config}`.
 * @param {string} text
 * @returns {Config}
 */
function parseConfig(text) {
  const whole = parseExactly(text);
  const keys = whole?.config instanceof Object ? { name: whole.name, ...whole.config } : whole;
  if (!(keys instanceof Object) || Array.isArray(keys)) throw new Error("A config is an object of keys and values.");
  const given = Object.entries(keys).filter(([, value]) => value !== null && value !== undefined);
  return Object.fromEntries(given.map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]));
}

/**
 * @param {Config} before
 * @param {Config} after
 */
const changedKeys = (before, after) => Object.keys({ ...before, ...after }).filter((key) => before[key] !== after[key]);

class Form {
  /** @type {Config} */
  config = {};
  saved = "{}";
  etag = "";
  /** @type {Map<string, import("./field.js").Field>} */
  fields = new Map();
  /** @type {Map<string, HTMLDetailsElement>} */
  groups = new Map();
  checks = 0;
  timer = 0;
  jsonIsBroken = false;

  main = h("div", { class: "keys" });
  more = h("div");
  warnings = h("div");
  json = h("textarea", { id: "json", rows: 14, spellcheck: "false", "aria-label": "The config as JSON" });
  verdict = h("p", { id: "verdict", role: "status" });

  /** @param {string} [name] unset for a new connector */
  constructor(name) {
    this.name = name;
    const output = h("div");
    const save = h("button", { class: "primary", id: "save" }, name === undefined ? "Create" : "Save");
    const asJSON = h("details", {}, h("summary", {}, "As JSON"), this.json);
    const footer = h("div", { class: "footer" }, output, h("div", { class: "actions" }, save, this.verdict));
    this.element = h("form", { novalidate: true }, card("Config", this.main, this.more, asJSON, this.warnings, footer));
    this.element.addEventListener(
      "submit",
      guarded(save, output, () => this.save()),
    );
    this.json.addEventListener("input", () => this.takeJSON());
    this.load().catch((error) => output.replaceChildren(problem(error)));
  }

  async load() {
    await this.rebase(await firstConfig(this.name));
  }

  /**
   * Shows the stored config, with the edits that were made here on top.
   * @param {{ config: Config, etag: string }} stored
   */
  async rebase({ config, etag }) {
    const edited = this.config;
    this.config = { ...config };
    for (const key of changedKeys(JSON.parse(this.saved), edited)) {
      const value = edited[key];
      if (value === undefined) delete this.config[key];
      else this.config[key] = value;
    }
    this.saved = JSON.stringify(config);
    this.etag = etag;
    this.fields.clear();
    this.showJSON();
    await this.check();
  }

  /**
   * @param {string} name
   * @param {Config} config
   */
  async replace(name, config) {
    try {
      return await replaceConfig(name, config, this.etag);
    } catch (error) {
      if (!(error instanceof Outdated)) throw error;
    }
    const stored = await readConfig(name);
    const theirs = changedKeys(JSON.parse(this.saved), stored.config).join(", ") || "the config"; // a secret's change does not show
    await this.rebase(stored);
    throw new Error(
      `Nothing was saved: someone else has changed ${theirs}. The form now has your edits on top of theirs. Check it, and save again.`,
    );
  }

  showJSON() {
    this.json.value = JSON.stringify(this.config, null, 2);
    this.jsonIsBroken = false;
  }

  takeJSON() {
    try {
      this.config = { ...parseConfig(this.json.value), ...(this.name !== undefined && { name: this.name }) };
      this.jsonIsBroken = false;
      this.fields.clear(); // they hold the old values, and the next check makes new ones
      this.checkSoon();
    } catch (error) {
      this.cancelCheck();
      this.jsonIsBroken = true;
      this.say("errors", `The JSON cannot be read: ${messageOf(error)}`);
    }
  }

  /**
   * @param {string} key
   * @param {string | undefined} value
   */
  set(key, value) {
    if (value === undefined) delete this.config[key];
    else this.config[key] = value;
    this.showJSON();
    this.checkSoon();
  }

  cancelCheck() {
    clearTimeout(this.timer);
    return ++this.checks;
  }

  checkSoon() {
    this.cancelCheck();
    this.timer = setTimeout(() => this.check(), typingPauseMillis);
  }

  /** Reports whether the config is valid. A verdict that newer input has overtaken is not shown. */
  async check() {
    const own = this.cancelCheck();
    try {
      const sink = this.config[classKey]?.trim();
      if (!sink) throw new Error(`${classKey} must name a sink.`);
      /** @type {Validation} */
      const validation = await call("PUT", `connector-plugins/${encodeURIComponent(sink)}/config/validate?classes=true`, this.config);
      if (own === this.checks) this.show(validation);
      return validation.error_count === 0;
    } catch (error) {
      if (own === this.checks) this.say("errors", messageOf(error));
      return false;
    }
  }

  /**
   * @param {string} tone
   * @param {string} text
   */
  say(tone, text) {
    this.verdict.className = tone;
    patch(this.verdict, text);
  }

  /** @param {Validation} validation */
  show({ configs, error_count, warnings }) {
    const shown = new Set();
    /** @type {Element | undefined} */
    let previous;
    for (const verdict of configs) {
      const { element, show } = this.fields.get(verdict.definition.name) ?? this.add(verdict, previous);
      show(verdict);
      shown.add(element);
      if (element.parentElement === this.main) previous = element;
      if (verdict.value.errors.length > 0) element.closest("details")?.setAttribute("open", "");
    }
    for (const element of this.element.querySelectorAll(".field")) if (!shown.has(element)) element.remove();
    for (const [key, { element }] of this.fields) if (!shown.has(element)) this.fields.delete(key);
    for (const group of this.groups.values()) group.hidden = !group.querySelector(".field");

    patch(this.warnings, notes(warnings));
    const wrong = configs.filter((verdict) => verdict.value.errors.length > 0).map((verdict) => verdict.definition.name);
    if (error_count > 0) this.say("errors", `${counted(wrong.length, "key")} to fix: ${wrong.join(", ")}`);
    else this.say("valid", "The config is valid.");
  }

  /**
   * Puts a key where it then stays, as moving it would drop the focus.
   * @param {Verdict} verdict
   * @param {Element | undefined} previous the field before it, among those that always show
   */
  add(verdict, previous) {
    const { name: key, required, importance, group } = verdict.definition;
    const fixed = key === "name" && this.name !== undefined;
    const added = field(verdict, this.config[key], fixed ? null : (value) => this.set(key, value));
    this.fields.set(key, added);
    const ofTransform = /^(transforms|predicates)\./.test(key) && !/\.(predicate|negate)$/.test(key);
    if (!(required || importance === "HIGH" || key in this.config || ofTransform))
      this.group(group).lastElementChild?.append(added.element);
    else if (previous) previous.after(added.element);
    else this.main.prepend(added.element);
    return added;
  }

  /** @param {string} title */
  group(title) {
    const group =
      this.groups.get(title) ??
      this.more.appendChild(h("details", {}, h("summary", {}, `More keys: ${title}`), h("div", { class: "keys" })));
    this.groups.set(title, group);
    return group;
  }

  async save() {
    if (this.jsonIsBroken) throw new Error("Nothing was saved: the JSON cannot be read.");
    if (!(await this.check())) {
      const wrong = this.element.querySelector("[aria-invalid=true]");
      if (wrong instanceof HTMLElement) wrong.focus();
      announce("Nothing was saved.");
      return;
    }
    const config = { ...this.config };
    /** @type {{ name: string }} */
    const stored = await (this.name === undefined
      ? call("POST", "connectors", { name: config.name, config })
      : this.replace(this.name, config));
    this.saved = JSON.stringify(config);
    announce(`${stored.name} is saved.`);
    location.hash = connectorLink(stored.name);
  }
}

/**
 * @param {string} [name] unset for a new connector
 * @returns {View}
 */
export function formView(name) {
  const form = new Form(name);
  return {
    element: h(
      "div",
      { class: "editor" },
      form.element,
      trialCard(() => form.config),
    ),
    unsaved: () => JSON.stringify(form.config) !== form.saved,
  };
}
