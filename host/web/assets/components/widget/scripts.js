/** @import { Done } from "../../protocol.js" */
/** @import { View } from "../../renderer/view.js" */

/** @typedef {NonNullable<Done["widget"]>} WidgetCode */

/** Of the panel's current source, by the number of the widget. */
let fetched = { source: "", codes: /** @type {Map<number, Promise<WidgetCode>>} */ (new Map()) };

/** @param {View} view @param {number} widget */
export function widgetCode({ source, operations }, widget) {
  if (fetched.source !== source) fetched = { source, codes: new Map() };
  const { codes } = fetched;
  let code = codes.get(widget);
  if (!code) {
    code = operations.transfer({ type: "widget", source, widget }).then((done) => /** @type {WidgetCode} */ (done.widget));
    codes.set(widget, code);
    code.catch(() => codes.delete(widget));
  }
  return code;
}
