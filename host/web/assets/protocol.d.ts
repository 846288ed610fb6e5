// What a page and the server say to each other: JSON over a WebSocket, or through the tool `nexus_view` in an MCP App.
// It is private to one build of Nexus. The server's side is in src/session/.

/** A rendered component. Props that are absent have their defaults. */
export interface ViewNode {
  /**
   * A component's name, known or not, or one of:
   * - `text`: `{text}`, the text between tags.
   * - `row`: `{row}`, one row of an `Iterate`. It draws no box; nor do `If` and `Iterate`.
   * - `cells`: `{cells: (string | number)[]}`, one row of a `Table`. If it has controls or is one, it has a `row` too.
   * - `cell`: `{column}`, in `cells`: the components that stand for the cell with that index.
   * - `MultiSelect`: a `Select` with `multiple`.
   * - `SortableList`: an `Iterate` with `onMove`.
   * - `line`: `{message, level?, timestamp?}`, one line of a `LogStream`.
   */
  type: string;
  props?: Props;
  children?: ViewNode[];
}

/**
 * A component's props, by their NXML names. `disabled`, `multiline`, `autoScroll`, `sortable`, `searchable`, `stacked`
 * and `multiple` are booleans, those below are as typed, and all others are text.
 * `Text` and `Code` always have their `value` as `content`, `Input` its `type` as `inputType`, and `Dialog` its `open` as `value`.
 */
export interface Props {
  [name: string]: any;
  /** The component's number, for an `Address`, `more` and `sort`. Controls, `Iterate` and `Table` have one. */
  component?: number;
  /**
   * Of those with a `component`. It comes from what the component is bound to and calls, so it stays the same through
   * an edit of the panel that leaves those alone, when its number may not. No two components of a view share one.
   */
  identity?: string;
  /**
   * What the server wants to hear of, in lower case: `click`, `change`, `keypress`, `keydown`, `blur` and so on. A
   * `trigger` is `submit` on `Input` (Enter, or blur after a change) and `Form`, `change` on other controls that have a
   * value, `close` on `Dialog`, `pointclick` on `Chart`, and else `click`.
   */
  events?: string[];
  /** Whether a change of `value` is to be sent as `input`, and whether that stays with this page. A button sends one at each click. */
  bind?: "shared" | "local";
  /** Of `Input`: it stores a number, or gives one to its tool. The page reads the text, and sends a number or `null`. */
  isNumeric?: boolean;
  /** Of a control that has `reset`: typing in a local key waits for the `done` of its call. */
  resets?: boolean;
  /** A key handler calls `preventDefault`, so Enter without Shift must not add a line. */
  holdsEnter?: boolean;
  /** Of controls, `Metric` and `Progress`, any JSON. Of `cells` whose table has a `bind`, whether it is the chosen row. */
  value?: any;
  /** Of `Select`, `MultiSelect` and `RadioGroup`. */
  options?: { value: unknown; label: string }[];
  /** Of `Chart`: the name of each series. */
  series?: string[];
  /** Of `Chart`: its x, and a y for each series, which is `null` where the row has no number. */
  points?: [string | number, ...(number | null)[]][];
  /** Of `Heatmap`: x, y and the value. Without a `yKey`, y is `null` and x is a day or a time. */
  squares?: [string | number, string | number | null, number | null][];
  /** Of `Table`. A `Grid` has its number as `columnCount`. */
  columns?: Column[];
  /** Of a `Table` that is cut into pages. `number` counts from 0, and `total` rows are not always known. */
  page?: { number: number; size: number; hasNext: boolean; total?: number };
  /** Of `Table`: what its rows were searched for. */
  search?: string;
  /** Of `Form`: the arguments that its `args` do not give, as a JSON Schema. */
  schema?: any;
  /** Of `Form`: what its fields start with, by name. */
  values?: Record<string, unknown> | null;
  /** Of `Image` and `Download`. */
  file?: StoredFile | null;
  /** Of `CustomComponent`: the number of its widget, unless its module is missing. */
  widget?: number;
  /** Of `CustomComponent`: its `component`, the name of the export. A module that lacks it has a default one. */
  export?: string;
  /** Of `cells` whose table has a `bind`: the `input` that chooses the row. */
  choice?: unknown;
  /** Of `CustomComponent`: what its widget is given. */
  props?: Record<string, unknown>;
  /** Of `Table`. */
  sort?: { column: string; descending: boolean };
  /** Of `Iterate`, `Table` and `LogStream`, if rows were left out: how many there are in all. */
  total?: number;
  /** Of `Markdown`. */
  markup?: Markup[];
}

/** How numbers and times are written. `Chart` and `Heatmap` have the same props, for their values. */
export interface Format {
  format?: "text" | "number" | "currency" | "percent" | "date" | "time" | "datetime";
  currency?: string;
  /** Of a fraction. */
  digits?: string;
}

export interface Column extends Format {
  key: string;
  label: string;
  align?: "start" | "center" | "end";
  /** Only ever `false`. */
  sortable?: boolean;
}

export interface StoredFile {
  uri: string;
  name: string;
  type: string;
  size: number;
}

/**
 * Text, or an element. The tags: p, h1 to h6, blockquote, pre, code, ul, ol (`start`), li, em, strong, del, a (`href`:
 * http, https or mailto), br, hr, table, thead, tr, th, td, and checkbox (`checked`).
 */
export type Markup = string | { tag: string; href?: string; start?: number; checked?: boolean; children: Markup[] };

/** How to get from one node to the next of the same type. Its parts apply in this order. */
export interface Patch {
  /** All of the node's props. */
  props?: Props;
  /** All of its children: new ones, and `[start, count]` for a run of those that it had. */
  order?: (ViewNode | [number, number])[];
  /** By the child's new index. */
  children?: Record<string, Patch>;
}

/** A control, as the person saw it when they operated it. */
export interface Address {
  /** From the `view` message. */
  source: string;
  component: number;
  /** The `row` of each row around it, outermost first. */
  rows: string[];
}

export interface ControlEvent {
  type: string;
  key?: string;
  shiftKey?: boolean;
  ctrlKey?: boolean;
  altKey?: boolean;
  metaKey?: boolean;
  /** The control's value, if it has one; `{x, y, series}` for `pointclick`; or what a widget emitted. */
  value?: unknown;
  /** For `move`, which goes to the list that gets the row: the list that had it, its `row`, and that of the next one. */
  move?: { from: Address; row: string; before: string | null };
}

/** Each with an `id` gets one `done`. */
export type ToServer =
  /** The answer to `viewer`, with the latest `locals` that the page was sent. Then comes `view` or `gone`. */
  | { type: "open"; locals?: object }
  /**
   * The next `input` or `event` must wait for its `done`, since that may rename rows. Inputs with the same `run`, a
   * random text of up to 32 characters, are one run of typing, and are undone as one.
   */
  | { type: "input"; id: number; at: Address; value: unknown; run?: string }
  /** `arguments` are the answers to a `form`, or the fields of a `Form`. */
  | ({ type: "event"; id: number; at: Address; event: ControlEvent; arguments?: object } & Answered)
  /** Asks for the next rows of an `Iterate` or a `Table`. */
  | { type: "more"; component: number }
  /** Without a column, the table has the order of its data. */
  | { type: "sort"; component: number; column?: string; descending?: boolean }
  /** Turns a table to the next or the previous page. Sorting and searching turn it to the first. */
  | { type: "page"; component: number; forward: boolean }
  | { type: "search"; component: number; text: string }
  /** The first piece of a file has no `uri`, and the later ones have the `file` of the last `done`. See `PieceBytes`. */
  | { type: "upload"; id: number; file: Omit<StoredFile, "uri"> & { uri?: string }; offset: number; data: string }
  /** Its `done` has the `file`, and the piece that starts at `offset` as `data`. A page fetches `/p/ID/files/…` instead. */
  | { type: "readFile"; id: number; uri: string; offset: number }
  /** Its `done` has `widget`. */
  | { type: "widget"; id: number; source: string; widget: number }
  /** Its `done` has `text`: the view as an agent would read it, with this page's local keys, sorting and paging. */
  | { type: "describe"; id: number }
  /** The `value` of the call that opened an App, for the local key that is named like its tool. */
  | { type: "show"; tool: string; value: unknown }
  // The inspector's. An App has none.
  | { type: "inspect"; open: boolean }
  | ({ type: "call"; id: number; tool: string; arguments: object } & Answered)
  | { type: "undo"; id: number; version: number }
  | { type: "retryJob" | "cancelJob"; id: number; job: string };

export type ToPage =
  /** First on each socket. An App gets none. */
  | ({ type: "viewer" } & Viewer)
  /** Every three seconds on each socket, so that a page can tell a quiet server from a lost one. */
  | { type: "heartbeat" }
  /** The whole view: after `open`, and when the panel was edited. */
  | { type: "view"; source: string; panel: PanelInfo; region: Region; root: ViewNode; chunks: Chunk[] }
  | { type: "patch"; patch: Patch }
  /** Sent when either changes. `busy` names the tools that are waiting for an extension. */
  | { type: "status"; busy: string[]; problems: string[] }
  | { type: "locals"; locals: object }
  /** From `$emit`, if it is for this viewer. A toast's payload is a text, `{message, level}` or `{message, type}`. */
  | { type: "event"; name: string; payload?: any }
  /** From `$view`, for the component with that `id` prop. `setProp` comes only for the `value` of an `Input`. */
  | { type: "command"; id: string; command: string; arguments: any[] }
  /** It follows the patch that shows what the operation did. */
  | Done
  | Inspection
  /** The panel is not served now. A `view` follows if it comes back. */
  | { type: "gone" }
  /** For the list of panels, whenever it changes. */
  | { type: "panels"; panels: PanelInfo[] }
  /** For the list of panels, whenever the number of waiting requests changes. Under `--auth`, only the admin gets it. */
  | { type: "approvals"; pending: number }
  /** Under `nexus dev`, whenever they change. */
  | { type: "diagnostics"; diagnostics: Diagnostic[] };

/** Files travel in base64, in pieces of this many bytes. Only the last may be shorter. */
export type PieceBytes = 524288;

/** Code that a view needs. A page fetches it, and an App, which cannot, gets it as `code`. */
export interface Chunk {
  name: string;
  code?: string;
}

/**
 * Who is at the page. When the sign-in behind a socket ends, the server closes it with the code 4401. A browser cannot
 * see why a new socket was refused, but the page's own URL then answers 401, or 403 if the token is not for that page.
 */
export interface Viewer {
  name: string;
  /** Whether a token proves the name, so that one can sign out. */
  isSignedIn: boolean;
  /** The server marks the controls that such a viewer cannot use as `disabled`. */
  isReadOnly: boolean;
}

export interface Done {
  type: "done";
  id: number;
  /** The result object, as MCP gives it. A control gets only `success`, and on failure `code`, `error` and `questions`. */
  result: { success: boolean; code?: string; error?: string; questions?: Question[]; [more: string]: unknown };
  /** After a refusal: by the argument's name, or by `""` for an `input`, the rule that it broke, in plain words. */
  invalid?: Record<string, string>;
  /** After an `input`: `[old, new]` names of rows. Addresses that were taken before must be rewritten. */
  renamed?: [string, string][];
  /** The tool lacks arguments, perhaps still. Ask for them, and send the event again. */
  form?: { tool: string; description?: string; schema: any };
  /** What the tool of a `Download` gave. */
  download?: StoredFile | { name: string; type: string; text: string };
  /** From `$view.prompt` in this operation's call. */
  prompts?: string[];
  file?: StoredFile;
  data?: string;
  text?: string;
  /**
   * `script` is an expression, whose value is a promise of the module's exports. It loads nothing more. `frame` is the
   * document of a widget's frame, which a page gets from `/p/ID/widget` instead.
   */
  widget?: { script: string; frame: string };
}

/** The call was rolled back for want of an answer. Send the operation again, as `Answered`. */
export interface Question {
  key: string;
  /** A page can answer only `elicitation/create`, and `params` are those of that method. */
  method: string;
  params: { message: string; requestedSchema: { properties: Record<string, any>; required?: string[] } };
  fingerprint: string;
}

export interface QuestionAnswer {
  action: "accept" | "decline" | "cancel";
  content?: object;
}

/** By key, over all rounds so far. An answer that does not fit, or whose question has changed, is asked for again. */
export interface Answered {
  answers?: Record<string, QuestionAnswer>;
  /** The `fingerprint` of each question that was answered. */
  asked?: Record<string, string>;
}

/** What the panel or its operator has set. */
export interface Region {
  locale: string | null;
  timeZone: string | null;
}

export interface PanelInfo {
  id: string;
  title: string;
  description?: string;
  icon?: string;
  tags?: string[];
  version?: string;
  author?: string;
}

/** Sent whenever it changes, while the inspector is open. Long values are cut. */
export interface Inspection {
  type: "inspection";
  version: number;
  /** A private key has no `value`. `isCut` says that `value` is only the start of one of `bytes` bytes. */
  state: { name: string; type: string; description?: string; private?: boolean; value?: unknown; isCut?: boolean; bytes?: number }[];
  /** One that failed has `error` in place of `value`. */
  computed: { name: string; value?: unknown; error?: string; isCut?: boolean; bytes?: number }[];
  /** `canCall` is false where a read-only viewer may not. */
  tools: { name: string; description: string; capabilities: string[]; declared: boolean; schema: any; canCall: boolean }[];
  /** Oldest first. `time` is in milliseconds since 1970. */
  logs: { time: number; tool: string; level: string; message: string }[];
  /** Newest first. */
  history: HistoryEntry[];
  /** The first hundred. */
  jobs: Job[];
  canManageJobs: boolean;
}

/** A job, or with `cron` the next beat of a schedule. `due` is in milliseconds since 1970. */
export interface Job {
  id: string;
  tool: string;
  status: "waiting" | "running" | "failed";
  due: number;
  attempt: number;
  error: string | null;
  cron?: string;
}

/** A commit, or one run of typing, which has the version of its last commit. */
export interface HistoryEntry {
  version: number;
  time: string;
  tool: string;
  /** Absent where the viewer may not learn it, as the arguments are. */
  caller?: string;
  arguments?: unknown;
  patch: any[];
  /** How many operations the whole patch has. */
  operations: number;
  /** Whether operations, or parts of values, were left out. */
  isCut: boolean;
  undoes?: number;
  /** Whether a later commit has taken it back. */
  isUndone: boolean;
  /** What sending `undo` with this version does. Absent if this viewer cannot. */
  action?: "undo" | "redo";
}

export interface Diagnostic {
  file: string;
  severity: "error" | "warning";
  code: string;
  message: string;
  help?: string;
  line?: number;
  column?: number;
  /** The text of that line. */
  excerpt?: string;
}

/** The arguments of `nexus_view`. `locals` is used if the server no longer has the session. */
export interface AppRequest {
  panel: string;
  session?: string;
  locals?: object;
  messages: ToServer[];
}

/**
 * Its `value`. With no messages it is a poll, and only one request may be under way. A new session starts with `view`,
 * and needs no `open`. The `done` of a slow call comes with a later poll.
 */
export interface AppReply {
  session: string;
  messages: ToPage[];
}
