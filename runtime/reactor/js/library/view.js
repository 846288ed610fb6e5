// Answers the host's questions about a view's bindings, one at a time. The host's side is `src/run/bindings.rs`.

"use strict";

/**
 * @typedef {object} Prelude
 * @property {(verb: string, ...details: any[]) => any} ask
 * @property {(bytecode: ArrayBuffer) => any} evaluate
 * @property {(id: number, args: object) => any} newFrame
 * @property {(error: unknown, verb: string) => void} report
 * @property {() => void} forgetChanged Drops the copies of keys that were changed in place.
 *
 * @typedef {[binding: number, variable: string, index: number]} Row
 * @typedef {{binding: number, outer: object, list: any, index?: number, scope?: object}} Loop
 */

(function (/** @type {Prelude} */ { ask, evaluate, newFrame, report, forgetChanged }) {
  const top = Object.freeze({});
  /** @type {{routine: (frame: object) => unknown, frame: any, mayWrite: boolean}[]} */
  const bindings = [];
  /** @type {Loop[]} Rows are the very objects that their list gave, so `$state.list.indexOf(row)` works. */
  const loops = [];

  /** @param {number} binding */
  function load(binding) {
    const { id, bytecode, mayWrite, args } = ask("binding", binding);
    const frame = newFrame(id, args ?? {});
    Object.defineProperties(frame, { $state: { value: frame.$state }, $scope: { writable: true } });
    return { routine: evaluate(bytecode), frame, mayWrite };
  }

  /** @param {number} binding @param {object} scope */
  function run(binding, scope) {
    const { routine, frame, mayWrite } = (bindings[binding] ??= load(binding));
    frame.$scope = scope;
    try {
      return routine(frame);
    } finally {
      if (mayWrite) forgetChanged();
    }
  }

  /** @param {Row[]} rows */
  function scopeOf(rows) {
    return rows.reduce((/** @type {object} */ outer, [binding, variable, index], depth) => {
      let loop = loops[depth];
      if (loop?.binding !== binding || loop.outer !== outer) {
        loop = loops[depth] = { binding, outer, list: run(binding, outer) };
      }
      if (loop.index !== index) {
        loop.scope = Object.freeze({ ...outer, index, [`${variable}Index`]: index, [variable]: loop.list[index] });
        loop.index = index;
      }
      return loop.scope ?? outer;
    }, top);
  }

  /** @param {any} value */
  function asText(value) {
    if (value === undefined || value === null) return "";
    const isPlain = (/** @type {unknown} */ part) => typeof part !== "object" || part instanceof Date;
    return isPlain(value) || (Array.isArray(value) && value.every(isPlain)) ? String(value) : JSON.stringify(value);
  }

  /** @param {[binding: number, mode: string, rows: Row[]]} question */
  function answer([binding, mode, rows]) {
    const scope = scopeOf(rows);
    const value = run(binding, scope);
    if (mode === "list") loops[rows.length] = { binding, outer: scope, list: value };
    const wantsPlain = ask("answer", mode === "truth" ? Boolean(value) : mode === "text" ? asText(value) : value);
    if (wantsPlain) ask("answer", JSON.parse(JSON.stringify(value) ?? "null"));
  }

  for (let question; (question = ask("question")); ) {
    try {
      answer(question);
    } catch (error) {
      report(error, "no-answer");
    }
  }
});
