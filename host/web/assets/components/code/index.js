/** @import { Drawing, Part } from "../../renderer/part.js" */
import { highlight } from "./highlight.js";
import { actionButton, html, setText, svg, textOf } from "../../renderer/dom.js";

const COPIED_MS = 2000;
const COPY_ICON =
  "M7 5.5h5A1.5 1.5 0 0 1 13.5 7v5a1.5 1.5 0 0 1-1.5 1.5H7A1.5 1.5 0 0 1 5.5 12V7A1.5 1.5 0 0 1 7 5.5zM2.5 10V4A1.5 1.5 0 0 1 4 2.5h6";
const TICK_ICON = "M3 8.5l3.5 3.5L13 4.5";

/** @param {Part} part @returns {Drawing} */
export function Code(part) {
  const [code, status] = [html("code"), html("span", { role: "status" })];
  const caption = html("span", { class: "code-label" });
  const scroller = html("pre", { tabindex: 0, role: "group" }, code);
  const path = svg("path", { d: COPY_ICON });
  const picture = svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, path);
  const button = actionButton(picture, "ghost", copy);
  const corner = html("div", { class: "code-copy" }, status, button);
  const element = html("div", { class: "code weight-12" }, caption, scroller, corner);
  let [drawn, timer] = ["", 0];

  /** @param {string} text @param {string} icon */
  function say(text, icon) {
    setText(status, text);
    path.setAttribute("d", icon);
  }

  function copy() {
    const isCopied = copyText(code.textContent ?? "");
    if (!isCopied) getSelection()?.selectAllChildren(code);
    say(isCopied ? "Copied" : "Selected: copy it by hand", isCopied ? TICK_ICON : COPY_ICON);
    clearTimeout(timer);
    timer = setTimeout(() => say("", COPY_ICON), COPIED_MS);
  }

  button.ariaLabel = button.title = "Copy";
  return {
    element,
    control: scroller,
    settle() {
      const { content, language = "", label } = part.props;
      const text = textOf(content) || textInside(part);
      setText(caption, label);
      scroller.ariaLabel = label || "Code";
      // Drawing it again would drop a selection.
      if (drawn === `${language} ${text}`) return;
      drawn = `${language} ${text}`;
      code.replaceChildren(html("span", {}, ...highlight(text, language)));
    },
  };
}

/** @param {Part} part */
function textInside(part) {
  return [...part.walk()].map(({ props }) => textOf(props.text ?? props.content)).join("");
}

/**
 * `navigator.clipboard` is refused in an App's sandbox, and is missing on a page that is served over plain HTTP.
 * @param {string} text
 */
function copyText(text) {
  /** @param {ClipboardEvent} event */
  const fill = (event) => {
    event.preventDefault();
    event.clipboardData?.setData("text/plain", text);
  };
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return isCopied;
}
