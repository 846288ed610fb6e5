/** @import { Part, Widget } from "./part.js" */
import { chartWidget } from "./chart.js";
import { boxWidget, customWidget, groupWidget, layoutWidget, listWidget } from "./containers.js";
import { buttonWidget, selectWidget, switchWidget } from "./controls.js";
import { badgeWidget, metricWidget, plainTextWidget, progressWidget, spinnerWidget, textWidget } from "./displays.js";
import { cellsWidget, iterateWidget, logLineWidget, logWidget, tableWidget } from "./lists.js";
import { markdownWidget } from "./markdown.js";
import { TextInput } from "./text-input.js";

/** @type {Map<string, (part: Part) => Widget>} */
const WIDGETS = new Map(
  Object.entries({
    If: () => ({}),
    Else: () => ({}),
    row: () => ({}),
    Iterate: iterateWidget,
    Layout: layoutWidget,
    Container: boxWidget,
    Card: boxWidget,
    Row: () => groupWidget("row"),
    Column: () => groupWidget("column"),
    List: listWidget,
    ListItem: () => groupWidget("list-item"),
    CustomComponent: customWidget,
    text: plainTextWidget,
    Text: textWidget,
    Markdown: markdownWidget,
    Metric: metricWidget,
    StatusBadge: badgeWidget,
    Progress: progressWidget,
    Spinner: spinnerWidget,
    Chart: chartWidget,
    Table: tableWidget,
    cells: cellsWidget,
    LogStream: logWidget,
    line: logLineWidget,
    Input: (/** @type {Part} */ part) => new TextInput(part),
    Select: selectWidget,
    Switch: switchWidget,
    Button: buttonWidget,
    Action: buttonWidget,
  }),
);

/** @param {Part} part @returns {Widget} */
export function widgetFor(part) {
  return WIDGETS.get(part.type)?.(part) ?? groupWidget("column");
}
