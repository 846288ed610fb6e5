/** @import { Drawing } from "../../renderer/part.js" */
import { markIfLong } from "../../renderer/containers.js";
import { html } from "../../renderer/dom.js";
import { cssLength } from "../../renderer/styles.js";

/**
 * Columns of one width: at most `columns`, and fewer where they would be narrower than `minWidth`.
 * @returns {Drawing}
 */
export function Grid() {
  const element = html("div", { class: "tiles weight-12" });
  return {
    element,
    slot: element,
    update({ columnCount, minWidth, gap = "md" }) {
      const [count, gaps] = [Math.floor(Number(columnCount)), cssLength(gap) ?? "1rem"];
      const least = lastLength(cssLength(minWidth)) ?? "var(--least-width)";
      // Rounding must not cost a column.
      const share = count >= 1 ? `(100% - ${count - 1} * ${lastLength(gaps)}) / ${count} - 0.1px` : "1px";
      // Without a number of columns to keep, a few items share the whole width.
      const columns = `repeat(${count >= 1 ? "auto-fill" : "auto-fit"}, minmax(min(100%, max(${least}, ${share})), 1fr))`;
      return { gap: gaps, "grid-template-columns": columns };
    },
    settle: () => markIfLong(element),
  };
}

/**
 * In a calculation even zero needs a unit.
 * @param {string | undefined} lengths
 */
function lastLength(lengths) {
  return lengths?.trim().split(" ").at(-1)?.replace(/^0$/, "0px");
}
