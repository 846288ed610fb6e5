/** @import { Part, Drawing } from "./part.js" */
import { boxDrawing, groupDrawing, layoutDrawing, listDrawing } from "./containers.js";
import { buttonDrawing, selectDrawing, switchDrawing } from "./controls.js";
import { badgeDrawing, metricDrawing, plainTextDrawing, progressDrawing, spinnerDrawing, textDrawing } from "./displays.js";
import { iterateDrawing, logLineDrawing, logDrawing } from "./lists.js";
import { TextInput } from "./text-input.js";

/**
 * By the type of node. Chunks add theirs as they are loaded.
 * @type {Map<string, (part: Part) => Drawing>}
 */
export const DRAWINGS = new Map(
  Object.entries({
    If: () => ({}),
    Else: () => ({}),
    row: (/** @type {Part} */ part) => part.parent?.drawing.drawRow?.(part) ?? {},
    Iterate: iterateDrawing,
    Layout: layoutDrawing,
    Container: boxDrawing,
    Card: boxDrawing,
    Row: () => groupDrawing("row"),
    Column: () => groupDrawing("column"),
    List: listDrawing,
    ListItem: () => groupDrawing("list-item"),
    text: plainTextDrawing,
    Text: textDrawing,
    Metric: metricDrawing,
    StatusBadge: badgeDrawing,
    Progress: progressDrawing,
    Spinner: spinnerDrawing,
    LogStream: logDrawing,
    line: logLineDrawing,
    Input: (/** @type {Part} */ part) => new TextInput(part),
    Select: selectDrawing,
    Switch: switchDrawing,
    Button: buttonDrawing,
    Action: buttonDrawing,
  }),
);

/** @param {Part} part @returns {Drawing} */
export function drawingFor(part) {
  return DRAWINGS.get(part.type)?.(part) ?? groupDrawing("column");
}
