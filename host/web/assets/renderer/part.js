/** @import { Address, Done, Patch, Props, ViewNode } from "../protocol.js" */
/** @import { View } from "./view.js" */
import { arrange } from "./dom.js";
import { watchWording } from "./press-guard.js";
import { applyStyles } from "./styles.js";
import { drawingFor } from "./drawings.js";

/**
 * How one type of node is drawn.
 * @typedef {object} Drawing
 * @property {HTMLElement} [element] Without one, its children stand directly in the box around it.
 * @property {HTMLElement} [slot] Where its children go. Without one, a box shows none.
 * @property {HTMLElement} [control] What takes the focus, if it is a control by nature.
 * @property {() => ChildNode[]} [head] Its own nodes before its children.
 * @property {() => ChildNode[]} [tail] And after them.
 * @property {(props: Props) => Record<string, string | undefined> | void} [update] May give CSS for the element.
 * @property {() => void} [settle] Runs once its children are in place.
 * @property {(row: Part) => Drawing} [drawRow] For a list whose rows need a box.
 * @property {boolean} [sendsClicks] It decides for itself which clicks are on it, and sends those.
 * @property {(value: unknown) => void} [setValue] Shows a value, and tells nobody. `null` empties it.
 * @property {(done: Done) => void} [answered] Gets the outcome of each event that it has fired.
 * @property {boolean} [firesOwnEvents] Its `events` are not those of the DOM, whatever their names.
 * @property {() => unknown} [read] The value that its events carry. With this and `setValue`, it can be a form's field.
 */

/** @type {WeakMap<Node, Part>} */
const partsByElement = new WeakMap();

/** A node of the view, with what it has drawn. */
export class Part {
  /** @type {Props} */
  props = {};
  /** @type {Part[]} */
  children = [];

  /** @param {ViewNode} node @param {Part | null} parent @param {View} view */
  constructor(node, parent, view) {
    this.type = node.type;
    this.parent = parent;
    this.view = view;
    /** @type {Drawing} */
    this.drawing = drawingFor(this);
    if (this.drawing.element) partsByElement.set(this.drawing.element, this);
    this.setProps(node.props ?? {});
    this.children = (node.children ?? []).map((child) => new Part(child, this, view));
    this.place();
  }

  /**
   * The innermost part that drew this.
   * @param {EventTarget | null} target
   */
  static around(target) {
    for (let node = target instanceof Node ? target : null; node; node = node.parentNode) {
      const part = partsByElement.get(node);
      if (part) return part;
    }
    return null;
  }

  /** @param {Props} props */
  setProps(props) {
    this.props = props;
    const own = this.drawing.update?.(props);
    if (this.drawing.element) applyStyles(this, own ?? {});
    if (props.events) this.view.gestures.listenFor(props.events);
    if (props.disabled) this.view.gestures.noticeDisabled(this);
    this.form?.invalidate();
  }

  /**
   * The `Form` that it is a field of.
   * @returns {Part | undefined}
   */
  get form() {
    return this.props.name ? this.lineage().find((part) => part.type === "Form") : undefined;
  }

  /** Whether its form decides what it shows, so that its `value` is only what it starts with. */
  get isHeldByForm() {
    return !this.props.bind && this.form !== undefined;
  }

  /** @param {Patch} patch */
  patch({ props, order, children = {} }) {
    if (props) this.setProps(props);
    if (order) {
      const before = this.children;
      this.children = order.flatMap((entry) =>
        Array.isArray(entry) ? before.slice(entry[0], entry[0] + entry[1]) : [new Part(entry, this, this.view)],
      );
    }
    for (const [index, patch] of Object.entries(children)) this.children[Number(index)].patch(patch);
    if (order || (props && this.type !== "row")) this.invalidate();
  }

  /**
   * Turns into a whole new node. Parts that are still there are kept, and with them focus, drafts and scrolling.
   * @param {ViewNode} node
   */
  become(node) {
    this.setProps(node.props ?? {});
    const spare = Map.groupBy(this.children.toReversed(), identityOf);
    this.children = (node.children ?? []).map((child) => {
      const kept = spare.get(identityOf(child))?.pop();
      kept?.become(child);
      return kept ?? new Part(child, this, this.view);
    });
    this.invalidate();
  }

  /** Asks for the box that holds its children to be put in order, once the whole change is in. */
  invalidate() {
    const box = this.lineage().find((part) => part.drawing.element);
    if (box) this.view.untidy.add(box);
  }

  place() {
    const { slot, settle } = this.drawing;
    if (slot) arrange(slot, this.#content([]));
    settle?.();
  }

  /** @param {ChildNode[]} nodes */
  #content(nodes) {
    if (this.drawing.head) nodes.push(...this.drawing.head());
    for (const child of this.children) {
      if (child.drawing.element) nodes.push(child.drawing.element);
      else child.#content(nodes);
    }
    if (this.drawing.tail) nodes.push(...this.drawing.tail());
    return nodes;
  }

  /** Itself, then each part around it. */
  lineage() {
    /** @type {Part[]} */
    const parts = [this];
    for (let part = this.parent; part; part = part.parent) parts.push(part);
    return parts;
  }

  /** @returns {Generator<Part>} */
  *walk() {
    yield this;
    for (const child of this.children) yield* child.walk();
  }

  /** @param {string} type */
  wants(type) {
    return !this.drawing.firesOwnEvents && (this.props.events?.includes(type) ?? false);
  }

  /** @returns {Address} */
  address() {
    const rows = this.lineage().flatMap((part) => part.props.row ?? []);
    return { source: this.view.source, component: this.props.component ?? -1, rows: rows.reverse() };
  }

  /** @param {Address} address */
  isAt({ source, component, rows }) {
    const isSameComponent = this.view.source === source && this.props.component === component;
    return isSameComponent && this.address().rows.every((row, depth) => row === rows[depth]);
  }

  /** A name for a control that outlasts an edit of the panel. */
  get name() {
    return [identityOf(this), ...this.address().rows].join("/");
  }

  /** Whether it is still in the view. */
  get isAttached() {
    return this.lineage().every((part) => part.parent?.children.includes(part) ?? true);
  }

  /**
   * Takes the place of a new part that stands for the same control, so that its text and cursor come along.
   * @param {Part} successor
   */
  replace(successor) {
    const parent = /** @type {Part} */ (successor.parent);
    parent.children[parent.children.indexOf(successor)] = this;
    this.parent = parent;
    this.become(successor);
    parent.invalidate();
  }

  /**
   * Gives a function that says whether pressing it would still do what it does now. A row that is named after its
   * content is renamed by its own counter, and stays the same row for as long as it has the same words.
   */
  watchMeaning() {
    const { name, drawing } = this;
    const row = this.lineage().find((part) => part.props.row);
    const rowElements = row ? row.#content([]) : [];
    const rowWordings = rowElements.map(watchWording);
    const hasSameLabel = drawing.control && drawing.element ? watchWording(drawing.element) : () => true;
    return () =>
      Boolean(drawing.element?.isConnected) &&
      hasSameLabel() &&
      (this.name === name || (rowWordings.length > 0 && rowWordings.every((isSame) => isSame())));
  }
}

/** @param {ViewNode} node */
function identityOf({ type, props }) {
  return `${type} ${props?.row ?? props?.identity ?? props?.component ?? ""}`;
}
