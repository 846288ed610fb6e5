/** @import { Diagnostic } from "../protocol.js" */
import { levelOf } from "../renderer/displays.js";
import { actionButton, html } from "../renderer/dom.js";

/** Errors cover the page, since what is under them is out of date. Warnings alone keep to a corner. */
export function diagnosticsOverlay() {
  const element = html("section", { class: "diagnostics", "aria-label": "Diagnostics", hidden: true });
  return {
    element,
    /** @param {Diagnostic[]} diagnostics */
    show(diagnostics) {
      const errors = diagnostics.filter(({ severity }) => severity === "error");
      const warnings = diagnostics.filter(({ severity }) => severity !== "error");
      element.hidden = !diagnostics.length;
      element.classList.toggle("has-errors", errors.length > 0);
      const title = [countOf(errors.length, "error"), countOf(warnings.length, "warning")].filter(Boolean).join(", ");
      const dismiss = actionButton("Dismiss", "secondary", () => (element.hidden = true));
      const bar = html("div", { class: "row" }, html("div", { role: "alert" }, html("h2", {}, title)), dismiss);
      element.replaceChildren(
        html("div", { class: "box column" }, bar, ...[...errors, ...warnings].map(diagnosticEntry)),
      );
    },
  };
}

/** @param {number} count @param {string} noun */
function countOf(count, noun) {
  return count ? `${count} ${noun}${count > 1 ? "s" : ""}` : "";
}

/** @param {Diagnostic} diagnostic */
function diagnosticEntry({ file, severity, code, message, help, line, column = 1, excerpt }) {
  const place = line ? `${file}:${line}:${column}` : file;
  const characters = [...(excerpt ?? "")];
  const [before, rest] = [characters.slice(0, column - 1).join(""), characters.slice(column - 1).join("")];
  const [word] = /^([\w$]+|.?)/u.exec(rest) ?? [""];
  return html(
    "div",
    { class: "diagnostic column", "data-level": levelOf(severity) },
    html("div", { class: "row" }, html("span", { class: "badge" }, code), html("code", {}, place)),
    html("p", {}, message),
    excerpt && html("pre", { class: "json" }, before.trimStart(), html("mark", {}, word), rest.slice(word.length)),
    help && html("p", { class: "hint" }, help),
  );
}
