/** @import { Column } from "../../protocol.js" */
/** @import { Drawing, Part } from "../../renderer/part.js" */
import { columnStyle } from "./columns.js";
import { pager, searchField } from "./navigation.js";
import { TableRow, keepOneTabStop } from "./row.js";
import { arrange, html, setAttributes, setText } from "../../renderer/dom.js";
import { icon } from "../../renderer/icons.js";
import { moreRowsFooter } from "../../renderer/lists.js";
import { locale, timeZone } from "../../renderer/region.js";

/** @param {Part} part @returns {Drawing} */
export function Table(part) {
  const [title, header, body] = [html("div", { class: "table-title" }), html("tr"), html("tbody")];
  const table = html("table", {}, html("thead", {}, header), body);
  const scroller = html("div", { class: "table-scroller", role: "group", tabindex: 0 }, table);
  const [bar, empty] = [html("div", { class: "table-bar" }), html("p", { class: "empty", role: "status" })];
  const element = html("div", { class: "table weight-12" });
  const [more, pages, search] = [moreRowsFooter(part), pager(part), searchField(part)];
  let drawn = "";
  return {
    element,
    slot: body,
    update({ label, columns = [], sortable = true, sort, searchable }) {
      setText(title, label);
      setText(empty, part.props.search ? `Nothing matches “${part.props.search}”` : part.props.empty || "No rows");
      table.ariaLabel = label || null;
      scroller.ariaLabel = label || "Table";
      arrange(bar, [...(label ? [title] : []), ...(searchable ? [search()] : [])]);
      // A header that was just pressed keeps the focus.
      const wanted = JSON.stringify([columns, sortable]);
      if (wanted !== drawn) header.replaceChildren(...columns.map((column) => drawHeading(part, column)));
      drawn = wanted;
      columns.forEach(({ key }, index) => {
        setAttributes(header.cells[index], {
          "aria-sort": sort?.column === key && (sort.descending ? "descending" : "ascending"),
        });
      });
    },
    settle() {
      const rows = part.children.map(({ drawing }) => /** @type {TableRow} */ (drawing));
      const styles = (part.props.columns ?? []).map((column, index) => {
        const style = columnStyle(
          column,
          part.children.map((row) => row.props.cells?.[index] ?? ""),
        );
        setAttributes(header.cells[index], { "data-align": style.align });
        return style;
      });
      const edition = JSON.stringify([drawn, locale, timeZone, styles]);
      for (const row of rows) row.fill(styles, edition);
      keepOneTabStop(rows);
      arrange(element, [bar, scroller, ...(rows.length ? more() : [empty]), ...pages()]);
    },
  };
}

/** @param {Part} part @returns {Drawing} */
export function cells(part) {
  return new TableRow(part);
}

/** @returns {Drawing} */
export function cell() {
  const slot = html("div", { class: "table-cell" });
  return { element: html("td", {}, slot), slot };
}

/**
 * Its button goes round: ascending, descending, the order of the data.
 * @param {Part} part @param {Column} column
 */
function drawHeading(part, { key, label, sortable }) {
  if (!label) return html("td");
  if (sortable === false || part.props.sortable === false) return html("th", { scope: "col" }, label);
  const button = html("button", { type: "button", class: "sort" }, label, icon("up"));
  button.addEventListener("click", () => {
    const { sort } = part.props;
    const isSorted = sort?.column === key;
    const order = isSorted && sort.descending ? {} : { column: key, descending: isSorted };
    part.view.send({ type: "sort", component: part.address().component, ...order });
  });
  return html("th", { scope: "col" }, button);
}
