// The plain data that goes into a host and comes out of one.

export type Path = string | URL;
export type Id = number | string;

/** A function that handlers call. Its arguments and its result are JSON. */
export type ExtensionFunction = (...args: never[]) => unknown;

export interface HostOptions {
  /** The folder in which state is kept. Without it or `postgres`, state ends with the host. */
  sqlite?: Path;
  /** The URL of the database in which state is kept. */
  postgres?: string;
  /** By each extension's name, its functions by theirs. */
  extensions?: Record<string, Record<string, ExtensionFunction>>;
  allowNet?: string[];
  allowRead?: Path[];
  allowWrite?: Path[];
  /** As under `[limits]` in the config. */
  limits?: Record<string, number>;
  /** Whether handlers that declare no capabilities are refused. */
  strict?: boolean;
  /** Whether this host runs jobs, schedules and timers. By default it does. */
  timers?: boolean;
}

export interface CallOptions {
  /** Report what would happen, but commit nothing and reach no extension. */
  dryRun?: boolean;
  /** Fail with `CONFLICT` if a key that the call may touch has changed since this version. */
  ifVersion?: number;
  /** For a day, a call with the same caller and key gets this one's result and does not run. */
  key?: string;
  /** By key, the answers to the `questions` in an earlier attempt's error. */
  answers?: Record<string, unknown>;
  /** Gives the call up. It is then rolled back, unless it has already been committed in full. */
  signal?: AbortSignal;
}

/** From `$emit`. */
export interface Event {
  name: string;
  payload?: unknown;
}

export interface PatchOperation {
  op: "add" | "remove" | "replace";
  path: string;
  value?: unknown;
}

export interface LogLine {
  level: "debug" | "info" | "warn" | "error";
  message: string;
}

/** A call that succeeded. Whatever it changed is stored. */
export interface Outcome<Value = unknown> {
  value: Value;
  version: number;
  /** The keys and collections that it changed. */
  changed: string[];
  patch: PatchOperation[];
  events: Event[];
  /** The blocks from `$reply`, as MCP has them. */
  content: Record<string, unknown>[];
  /** For a dry run, the jobs that it would queue. */
  jobs: { tool: string; due: number }[];
  logs: LogLine[];
  warnings: string[];
}

/** What has happened to a panel since the change before. A slow follower gets several commits as one. */
export interface Change {
  version: number;
  changed: string[];
  /** Of the state, without private keys and without rows. */
  patch: PatchOperation[];
  events: Event[];
  isReload: boolean;
}

/** A tool, as MCP lists it. */
export interface ToolInfo {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  outputSchema: Record<string, unknown> | null;
  readOnly: boolean;
  openWorld: boolean;
}

/** The options of a collection's methods, as `$db` has them. Each method takes some. */
export interface Query {
  where?: Record<string, unknown>;
  orderBy?: string;
  limit?: number;
  after?: object;
  groupBy?: string;
  sum?: string | string[];
  min?: string | string[];
  max?: string | string[];
}

/** A reference to a file, to pass for an `<Arg type="file">`. */
export interface StoredFile {
  uri: string;
  name: string;
  type: string;
  size: number;
}

/** How an MCP client reaches a panel, over Streamable HTTP. */
export interface McpServer {
  url: string;
  headers: Record<string, string>;
}

/** On whose behalf an extension is called. */
export interface ExtensionContext {
  panel: string;
  caller: string;
  roles: string[];
  /** Aborts when the handler no longer waits. */
  signal: AbortSignal;
}

/** What is known about a failure besides its code and its message. */
export interface FailureDetails {
  location?: { line: number; column: number; file?: string };
  logs?: LogLine[];
  warnings?: string[];
  questions?: { key: string; method: string; params: unknown }[];
  diagnostics?: { severity: string; code: string; message: string; line: number; column: number; help?: string }[];
}

/** A panel, for one caller. */
export interface Handle {
  id: string;
  instance?: string;
  caller?: { name: string; roles: string[] };
}
