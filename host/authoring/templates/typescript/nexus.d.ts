// What code has in the Nexus sandbox, besides the language itself.
//
// TypeScript's own libraries promise a little more than there is. `eval` and `Function` make no code here, and the only
// constructors of `Intl` are Collator, DateTimeFormat, ListFormat, NumberFormat, PluralRules and RelativeTimeFormat.

/**
 * The types of the `$` names of handlers and tests. A module does not see those names, so a handler passes them as
 * arguments.
 */
declare namespace Nexus {
  /**
   * `$state` holds the panel's keys and computed values. Read a key, assign to it, or change its value in place.
   * Deleting a key sets it to `null`, and a name that is not declared reads as `undefined`.
   */
  type State<Keys> = Keys & Omit<StateMethods<Keys>, keyof Keys>;

  /** `$state` has these methods too, except where a key has the same name. */
  interface StateMethods<Keys> {
    /** Gives the value of a key. */
    get<Key extends keyof Keys>(key: Key): Keys[Key];
    /** Gives a key a new value. */
    set<Key extends keyof Keys>(key: Key, value: Keys[Key]): void;
    /** Gives a key the value that `change` makes of its present one. */
    update<Key extends keyof Keys>(key: Key, change: (value: Keys[Key]) => Keys[Key]): void;
    /** Says whether there is such a key. */
    has(key: string): boolean;
    /** Sets a key to `null`. */
    delete(key: keyof Keys): void;
    /** Lists the keys that the handler may read. */
    keys(): (keyof Keys)[];
  }

  /** `$args` holds the arguments of the call, and is frozen. Each argument is also a variable of its own name. */
  type Args<Values = Record<string, unknown>> = Readonly<Values>;

  /**
   * `$scope` holds the loop variables around the control that made the call. It is read-only, and is empty in any other
   * call.
   */
  type Scope = Readonly<Record<string, unknown>>;

  /** `$caller` says who is calling. In a computed value or a view, that is whoever is calling or looking. */
  interface Caller {
    /** The caller's name. Only a token proves it. */
    readonly name: string;
    /** The roles that the caller was given. */
    readonly roles: readonly string[];
    /**
     * Says whether the caller has a role. It is also true for those who count as having every role: the admin, a
     * command without `--as`, a timer, a signed webhook and the mount.
     */
    hasRole(role: string): boolean;
  }

  /** `$db` holds the panel's collections, by name. */
  type Db<Rows> = { readonly [Name in keyof Rows]: Collection<Rows[Name]> };

  /**
   * `$db.NAME` is one collection. Its methods need no `await`, and each sees what its call has written so far.
   * `insert`, `put`, `update` and `delete` need the token `state:write:NAME`, and the others need `state:read:NAME`.
   * Computed values and views may use the methods that read.
   *
   * The rows that you get are frozen, so call `update` to change one. A method that throws has written nothing, so a
   * handler may catch the error and go on. The error's `code` is `CONFLICT` if a unique value is taken, and
   * `STATE_ERROR` if a row does not meet the schema or its id is not valid. An option or an operator that is unknown,
   * or has a value of the wrong type, throws a `TypeError`.
   */
  interface Collection<Fields, Row = Readonly<Fields & { id: RowId }>> {
    /**
     * Adds a row, and gives it back with its id. A row without an id gets the next integer. An id that is taken throws
     * `CONFLICT`.
     */
    insert(row: Fields & { id?: RowId }): Row;
    /** Adds a row, or replaces the whole row that has its id. It gives the row back with its id. */
    put(row: Fields & { id?: RowId }): Row;
    /** Gives the row with this id, or `null`. */
    get(id: RowId): Row | null;
    /**
     * Sets these fields, keeps the others, and gives the row. An object in a field is replaced whole, an `undefined`
     * field is ignored, and the id cannot change. It throws `NOT_FOUND` if there is no such row. A handler that lacks
     * the token to read gets back only the id and the fields that it passed.
     */
    update(id: RowId, fields: Partial<Fields>): Row;
    /** Removes a row, and says whether it existed. */
    delete(id: RowId): boolean;
    /**
     * Gives the rows that match, and without a `limit` all of them. `orderBy` names fields, as in
     * `"status, -reported"`, where `-` puts the largest first. For the next page, pass the last row of this one as
     * `after`.
     */
    find(query?: { where?: Where; orderBy?: string; limit?: number; after?: Row | null }): Row[];
    /** Counts the rows that match. */
    count(query?: { where?: Where }): number;
    /**
     * Works out totals for each group of the rows that match. `groupBy`, `sum`, `min` and `max` each name fields,
     * separated by commas. Without `groupBy` there is exactly one group, even if no row matches.
     */
    aggregate(query: { where?: Where; groupBy?: string; sum?: string; min?: string; max?: string }): Group[];
    /** Gives the rows that have at least one of these words in the collection's `search` fields, best match first. */
    search(text: string, query?: { where?: Where; limit?: number }): Row[];
  }

  /** The id of a row is an integer or a text, so `1` and `"1"` are two rows. */
  type RowId = string | number;

  /**
   * The conditions of a query, all of which a row must meet. Each maps a field, or a path with dots, to the value that
   * it must equal or to operators. A missing field counts as `null`, and `undefined` throws.
   */
  type Where = Record<string, string | number | boolean | null | Operators>;

  /**
   * `gt`, `gte`, `lt` and `lte` give a range, and match only values of their own type. `ne` matches anything but its
   * value, `in` matches any of its values, and `has` matches a list that has its value as an item.
   */
  type Operators = { [Bound in "gt" | "gte" | "lt" | "lte"]?: string | number } & { ne?: unknown; in?: unknown[]; has?: unknown };

  /** One group that `aggregate` gives. The totals skip `null`. */
  interface Group {
    /** The value of each field in `groupBy`. */
    [field: string]: unknown;
    /** How many rows the group has. */
    count: number;
    /** The sum of each field in `sum`. A value that is no number throws. */
    sum?: Record<string, number>;
    /** The least value of each field in `min`, or `null` if it has none. */
    min?: Record<string, unknown>;
    /** The greatest value of each field in `max`, or `null` if it has none. */
    max?: Record<string, unknown>;
  }

  /** `$fail` ends the call with the code `REJECTED` and this message. It cannot be caught. */
  type Fail = (message: string) => never;

  /**
   * `$tools` holds the panel's tools. `await $tools.NAME(args)` runs one in the same transaction and under the same
   * limits, up to 50 deep, and gives a copy of its result. The handler must hold all the tokens of that tool. If the
   * tool throws and the handler catches the error, the tool's writes stay.
   */
  type Tools = Record<string, (args?: object) => Promise<unknown>>;

  /**
   * `$files` stores and reads files. Its methods need no token and no `await`. A file is named by its reference, or by
   * its `uri` alone.
   */
  interface Files {
    /**
     * Stores a new file, which exists only if this call succeeds, and gives its reference. A text is stored as UTF-8.
     * Without a `type`, the file has the one that its name suggests. The name loses its folder, and is cut to 255
     * characters.
     */
    put(content: string | ArrayBuffer | ArrayBufferView, options?: { name?: string; type?: string }): StoredFile;
    /** Gives the content of a file. */
    bytes(file: Pick<StoredFile, "uri"> | string): Uint8Array;
    /**
     * Gives the content as a text. It throws if the bytes are not valid in the encoding, which is UTF-8 unless you name
     * one such as `"windows-1252"`. A byte order mark overrides that name.
     */
    text(file: Pick<StoredFile, "uri"> | string, encoding?: string): string;
  }

  /** A reference to a file, to keep in state or in a row. An argument of the type `file` is one. */
  interface StoredFile {
    /** The address by which handlers and clients read the file. */
    readonly uri: string;
    /** The name that its sender or maker chose. */
    readonly name: string;
    /** The media type that its sender or maker chose, which need not be true of the content. */
    readonly type: string;
    /** Its size in bytes. */
    readonly size: number;
  }

  /**
   * `$jobs` queues calls that are made later. Both methods need the token `jobs:run:TOOL`, and take effect when this
   * call commits.
   */
  interface Jobs {
    /**
     * Queues a call of a tool, which may be internal, and gives the id of the job. It throws at once if the tool is
     * unknown, or if the arguments or the options do not fit.
     */
    run(tool: string, args?: object, options?: JobOptions): string;
    /** Removes a job that is waiting, and says whether it was. */
    cancel(id: string): boolean;
  }

  /**
   * The options of a job. It is due at once, unless it has `after`, in milliseconds from now, or `at`. That is a
   * `Date`, a text that `new Date` reads in the panel's time zone, or the milliseconds since 1970.
   */
  type JobOptions = ({ after?: number; at?: never } | { at?: Date | string | number; after?: never }) & {
    /**
     * A text of up to 256 bytes. The job replaces the waiting one with the same key, whatever its tool and its caller.
     */
    key?: string | number;
    /** How often the job may fail. It is 20 by default. */
    attempts?: number;
  };

  /** `$job` is the job that this call runs. In any other call it is `null`. */
  interface Job {
    /** The id of the job. It is the same in every attempt, so a receiver can tell a repeat by it. */
    readonly id: string;
    /** Which attempt this is, counted from 1. */
    readonly attempt: number;
  }

  /**
   * `$request` is the HTTP request that a route answers. Outside a route it is `null`. Its members are properties, and
   * need no `await`. The body may have up to `value_bytes`, and reading it as what it is not throws.
   */
  interface RouteRequest<Json = unknown> {
    /** The method, such as `POST`. */
    readonly method: string;
    /** The path below `/r/ID`, still percent-encoded. */
    readonly path: string;
    /** The parameters of the query. A name that comes more than once has a list. */
    readonly query: Record<string, string | string[] | undefined>;
    /**
     * The headers, by their names in lower case. `Authorization`, `Proxy-Authorization`, `Cookie` and `Mcp-Session-Id`
     * are left out.
     */
    readonly headers: Record<string, string | undefined> & { get(name: string): string | null };
    /** The body as a text, read in its declared charset. */
    readonly text: string;
    /** The body, parsed as JSON. */
    readonly json: Json;
    /** The fields of a URL-encoded or multipart body, in the form of `query`. An upload is a `File`. */
    readonly form: Record<string, string | File | (string | File)[] | undefined>;
    /** The body as bytes. */
    readonly bytes: Uint8Array<ArrayBuffer>;
  }

  /** `$emit` adds events to the call. They are delivered only if the call succeeds. */
  interface Emit {
    /** Adds an event. It needs the token `events:emit:NAME`. */
    (name: string, payload?: unknown): void;
    /** Adds the event `toast` with `{message, level}`, which open views show. The level is `info` by default. */
    toast(message: string, level?: "info" | "success" | "warn" | "error"): void;
  }

  /**
   * `$log` does what `console.log` does, and both have the methods `debug`, `info`, `warn` and `error`. In a test, the
   * lines are shown if the test fails.
   */
  interface Log extends Console {
    /**
     * Adds a line of up to 8 KiB to the `logs` of the result. A client that has asked for logs also gets the line at
     * once.
     */
    (...values: unknown[]): void;
  }

  /**
   * `$progress` tells a client that has asked for progress how far the call has come. It needs no token. A report is
   * dropped unless it is further on than the last.
   */
  type Progress = (done: number, total?: number, message?: string) => void;

  /** `$time` is the clock. */
  interface Time {
    /** Gives the time, in milliseconds since 1970. */
    now(): number;
    /** Waits for so many milliseconds. Waiting counts against the limit `wait_ms`, and not against the running time. */
    sleep(ms: number): Promise<void>;
  }

  /**
   * `$reply` adds content blocks to the result, up to 1,000 of them and `value_bytes` in all. It needs no token. A text
   * in place of bytes is read as base64. A block that is not valid fails the call with `SERIALIZATION_ERROR`.
   */
  interface Reply {
    /** Adds a text. */
    text(text: string): void;
    /** Adds an image. */
    image(data: BufferSource | string, mimeType: string): void;
    /** Adds a sound. */
    audio(data: BufferSource | string, mimeType: string): void;
    /** Adds an embedded resource, with either a `text` or the bytes in `blob`. */
    resource(resource: { uri: string; mimeType?: string } & ({ text: string } | { blob: BufferSource | string })): void;
    /** Adds a link to a resource. */
    link(link: { uri: string; name: string; title?: string; description?: string; mimeType?: string }): void;
  }

  /**
   * `$ask` puts questions to the client. With each answer, the call runs again from its start, so ask before you call
   * an extension. The `key` names a question, and must be unique within the call. Each kind of question needs its
   * token: `ask:elicit`, `ask:sample` or `ask:roots`.
   */
  interface Ask {
    /** Says whether this caller can answer that kind of question. */
    can(kind: "elicit" | "sample" | "roots"): boolean;
    /**
     * Asks the person. Each of the schema's `properties` is a string, a number, an integer, a boolean, or an array
     * whose `items` have an `enum`. Only an answer that accepts has `content`, which fits the schema and has its
     * defaults.
     */
    elicit<Content = Record<string, unknown>>(
      key: string,
      request: string | { message: string; schema?: object },
    ): Promise<{ action: "accept"; content: Content } | { action: "decline" | "cancel"; content?: undefined }>;
    /**
     * Asks the client's model. The request is a prompt, which allows an answer of 1,024 tokens, or MCP's whole request
     * for sampling.
     */
    sample(
      key: string,
      request: string | { messages: object[]; maxTokens: number; [option: string]: unknown },
    ): Promise<{ role: "user" | "assistant"; content: ContentBlock; model: string }>;
    /** Asks the client for its roots, which are the folders that it works in. */
    roots(key: string): Promise<{ roots: { uri: string; name?: string }[] }>;
  }

  /**
   * `$view` sends commands to the open views, once the call has succeeded. It addresses a component by its `id`, and
   * needs the token `view:update:ID`. What it sets is not stored, so the text view and views that are opened later do
   * not have it.
   */
  interface View {
    /**
     * Sends a message to the chat, if a person's action in an App made this call. It needs the token
     * `view:update:prompt`.
     */
    prompt(text: string): void;
    /** Moves the focus to a component. */
    focus(id: string): void;
    /**
     * Scrolls a component to its top, to its bottom or to a number of pixels. Without a position, it brings the
     * component into sight.
     */
    scrollTo(id: string, position?: "top" | "bottom" | number): void;
    /**
     * Filters an `Iterate`, a `LogStream` or a `Table` with `data`, by a text to look for or by an object of fields
     * that must be equal. `""` and `"all"` show all rows. It does nothing to a table over a collection.
     */
    setFilter(id: string, filter: string | object): void;
    /** Sends a command to a component. */
    command(id: string, name: ViewCommand, ...details: unknown[]): void;
    /**
     * Gives a handle on a component, or `null` if the id is unknown. Its `setProp` overrides a prop, except that the
     * `value` of an `Input` is only set once. Its `call` sends a command.
     */
    getElementById(id: string): {
      setProp(name: string, value: unknown): void;
      call(name: ViewCommand, ...details: unknown[]): void;
    } | null;
  }

  /** The commands that a component takes. Any other name is ignored. */
  type ViewCommand = "clear" | "blur" | "select" | "scrollIntoView" | "scrollToTop" | "scrollToBottom";

  /**
   * `$ext` holds the extensions that the panel declares, each under its alias. These are the default aliases of those
   * that are built in. A call needs the token `ext:ALIAS`, and throws if the host lacks the extension.
   */
  interface Ext {
    /** The extension `nexus.http`. */
    http: Http;
    /** The extension `nexus.fs`. */
    fs: Fs;
    /** The extension `nexus.mcp`. */
    mcp: Mcp;
    /** Says whether the panel declares this alias and the host has its extension. */
    exists(alias: string): boolean;
    /** Lists the aliases of the declared extensions that the host has. */
    list(): string[];
    /** Lists the methods of one of them. */
    methods(alias: string): string[];
  }

  /**
   * `$ext.http` makes requests to the hosts that the panel has been granted. An error status is a result like any
   * other. A failed connection, a timeout or a body of over 16 MiB throws.
   */
  interface Http {
    /** Makes a `GET` request. */
    get: HttpMethod;
    /** Makes a `HEAD` request. */
    head: HttpMethod;
    /** Makes an `OPTIONS` request. */
    options: HttpMethod;
    /** Makes a `DELETE` request. */
    delete: HttpMethod;
    /** Makes a `POST` request. */
    post: HttpMethodWithBody;
    /** Makes a `PUT` request. */
    put: HttpMethodWithBody;
    /** Makes a `PATCH` request. */
    patch: HttpMethodWithBody;
    /** Makes a request that one object describes. */
    request(request: HttpRequest & { responseType: "bytes" }): Promise<HttpResponse<Uint8Array>>;
    request<Data = unknown>(request: HttpRequest): Promise<HttpResponse<Data>>;
  }

  /** A method of `$ext.http` that sends no body. */
  interface HttpMethod {
    /** The URL may be relative if the panel has a `base_url` in the config. */
    (url: string, options: HttpOptions & { responseType: "bytes" }): Promise<HttpResponse<Uint8Array>>;
    <Data = unknown>(url: string, options?: HttpOptions): Promise<HttpResponse<Data>>;
  }

  /** A method of `$ext.http` that sends a body. */
  interface HttpMethodWithBody {
    /**
     * A text or bytes are sent as they are, a `URLSearchParams` as a form, and any other body as JSON. A `FormData` or
     * a `Blob` needs `fetch`.
     */
    (url: string, body: unknown, options: HttpOptions & { responseType: "bytes" }): Promise<HttpResponse<Uint8Array>>;
    <Data = unknown>(url: string, body?: unknown, options?: HttpOptions): Promise<HttpResponse<Data>>;
  }

  /** The options of a request. Any other option throws. */
  interface HttpOptions {
    /** Up to 1,000 headers. `Host`, `Content-Length`, `Transfer-Encoding`, `Connection` and `Upgrade` cannot be set. */
    headers?: Record<string, string>;
    /** The longest wait, in milliseconds. */
    timeout?: number;
    /**
     * By default, up to 10 redirects are followed, and each must be granted. With `manual`, a redirect is the result.
     */
    redirect?: "follow" | "manual";
    /** With `bytes`, even a text arrives as a `Uint8Array`. */
    responseType?: "auto" | "bytes";
    /** The bytes of the body in base64, in place of a body. */
    base64?: string;
  }

  /** What `$ext.http.request` takes, with the options in the same object. */
  interface HttpRequest extends HttpOptions {
    /** The address to send the request to. */
    url: string;
    /** The method, which is `GET` by default. It may not be `TRACE` or `CONNECT`. */
    method?: string;
    /** The body, which is sent as that of `post` is. */
    body?: unknown;
  }

  /** The result of a request. */
  interface HttpResponse<Data = unknown> {
    /** The status, such as 200. */
    status: number;
    /** The words for that status. */
    statusText: string;
    /** Whether the status is from 200 to 299. */
    ok: boolean;
    /** The headers, by their names in lower case. */
    headers: Record<string, string | undefined>;
    /**
     * The body. It is the parsed value if the content type is JSON, and the body parses and has at most about a million
     * parts. An integer beyond 2^53 is then a string of its digits. Any other body is a text, read by its byte order
     * mark or its declared charset, and otherwise as UTF-8. A body that is not valid text is a `Uint8Array`.
     */
    data: Data;
    /** The same as `data`, if that was parsed as JSON. */
    json?: Data;
    /** It is there if a redirect was followed. */
    redirected?: boolean;
    /** After a redirect, the last URL. */
    url?: string;
    /** The cookies that the response sets, if there are any. */
    setCookies?: string[];
  }

  /**
   * `$ext.fs` reads and changes files in the folders that the panel has been granted. A path is absolute, or relative
   * to the folder of the panel's file. Neither `..` nor a link can lead out of those folders. Other failures, such as a
   * missing file, throw.
   */
  interface Fs {
    /** Gives the text of a file of up to 16 MiB, decoded as a panel's file is. */
    readFile(path: string): Promise<string>;
    /** Gives the bytes of a file of up to 16 MiB. */
    readBytes(path: string): Promise<Uint8Array>;
    /** Gives the names in a folder, sorted. There may be up to 100,000. */
    readDir(path: string): Promise<string[]>;
    /** Describes a file or a folder. `modified` is in milliseconds since 1970. */
    stat(path: string): Promise<{ size: number; isFile: boolean; isDirectory: boolean; modified: number }>;
    /**
     * Replaces a file atomically, and makes any missing folders. The file keeps its mode, and also its owner and group
     * where Nexus may set them.
     */
    writeFile(path: string, content: string | BufferSource): Promise<null>;
    /** Makes a folder, and any missing ones above it. The folder may exist already. */
    mkdir(path: string): Promise<null>;
    /**
     * Moves a file, a folder or a link, and replaces a file at `to`. Both paths need the grant to write. A folder that
     * holds a panel or a package cannot be moved.
     */
    rename(from: string, to: string): Promise<null>;
    /** Removes a file or an empty folder. Of a link, it removes the link and not its target. */
    remove(path: string): Promise<null>;
  }

  /** `$ext.mcp` calls the tools of the relayed servers that the panel has been granted. */
  interface Mcp {
    /**
     * Calls a tool by the server's own name for it, and gives MCP's result. An integer in it that JavaScript would
     * round is a string of its digits. A JSON-RPC error, a server that is down, and a tool that is unknown or filtered
     * out all throw.
     */
    call<Structured = unknown>(
      server: string,
      tool: string,
      args?: object,
    ): Promise<{ content: ContentBlock[]; structuredContent?: Structured; isError?: boolean }>;
  }

  /** One piece of content in MCP. Its `data` and `blob` are in base64. */
  type ContentBlock =
    | { type: "text"; text: string }
    | { type: "image" | "audio"; data: string; mimeType: string }
    | { type: "resource"; resource: { uri: string; mimeType?: string; text?: string; blob?: string } }
    | { type: "resource_link"; uri: string; name: string };

  /**
   * `$tools` in a test makes whole calls, also of internal tools. A call gives its value, or throws an error that has a
   * `code`. An unknown argument throws too. To send a file, give the tool `{name, text}`, or `{name, blob}` in base64.
   */
  type TestTools = Tools;

  /**
   * `$state` in a test gives frozen copies of the keys and computed values. Assign a whole key to set it up. Local keys
   * are out of reach. A test also has `$db`, which acts as the present caller, and can read files with `$files.text`
   * and `$files.bytes`.
   */
  type TestState<Keys> = Keys;

  /** `$view` in a test reads the view. */
  interface TestView {
    /**
     * Gives the view as agents read it. With `{ editing: 7 }`, it is as on a page whose local key `editing` has that
     * value. A binding that throws shows there as a problem.
     */
    text(locals?: Record<string, unknown>): string;
  }

  /** `$events` in a test lists the events that its calls have emitted so far. */
  type Events = readonly { name: string; payload: unknown }[];

  /** `$assert` in a test checks what happened. A failure shows its line. */
  interface Assert {
    /**
     * Demands that two values are equal. It compares deeply, whatever the order of keys, and a failure shows the
     * difference.
     */
    equal(actual: unknown, expected: unknown, message?: string): void;
    /** Demands a truthy value. Just after `$view.text()`, a failure shows that text. */
    ok(value: unknown, message?: string): void;
    /**
     * Demands that a promise or a function fails, and gives the error. `wanted` is a code, a part of the message or a
     * pattern.
     */
    rejects(call: Promise<unknown> | (() => unknown), wanted?: string | RegExp): Promise<Error & { code?: string }>;
  }

  /**
   * `$fake` in a test stands in for the world, since a test reaches no real extension. Randomness is the same in every
   * run. The clock starts at 2026-01-01T00:00Z, and a sleep moves it without waiting.
   */
  interface Fake {
    /**
     * Queues a result for a method of an extension, which is named as `"ALIAS.METHOD"`. The last result that is queued
     * repeats. `fetch` counts as `"http.request"`, and takes `{status, headers, data}`, where `data` is the body.
     */
    returns(method: string, value: unknown): void;
    /** Queues a failure in the same way. */
    fails(method: string, message: string): void;
    /** Gives the list of arguments of each call that was made of that method. */
    calls(method: string): unknown[][];
    /** Gives the answer to the question with this key, for later calls. */
    answer(key: string, answer: unknown): void;
    /**
     * Names the caller of later calls, and gives them roles. At first the caller is `test`, with no roles. The caller
     * `admin` sees every row, and may call every tool.
     */
    caller(name: string, roles?: string[]): void;
    /** Moves the clock, and runs nothing. */
    advance(ms: number): void;
    /**
     * Moves the clock, and runs the jobs, schedules and timers that fall due, in order and up to 100,000 of them. A job
     * that fails is tried again as usual. A job that is denied something fails the test, and so does a timer that
     * fails.
     */
    elapse(ms: number): Promise<void>;
    /** Lists the schedules and the jobs, as `nexus jobs list` does. */
    jobs(): { id: string; tool: string; status: string; due: number; attempt: number; error: string | null; cron?: string }[];
    /**
     * Calls a route by its path below `/r/ID`. `init` is as for `fetch`, and its `json` is a body of that type. With a
     * body, the method is `POST` by default. No signature is needed, and two requests with the same `webhook-id` header
     * are one delivery.
     */
    request(path: string, init?: RequestInit & { json?: unknown }): Promise<Response>;
  }
}

// The web's APIs, as far as the sandbox has them.

type BufferSource = ArrayBufferView | ArrayBuffer;

declare var self: typeof globalThis;
declare var console: Console;
declare var crypto: Crypto;
declare function atob(base64: string): string;
declare function btoa(binary: string): string;
declare function structuredClone<Value>(value: Value): Value;
declare function queueMicrotask(callback: () => void): void;
/** A timer lives no longer than its call. */
declare function setTimeout<Args extends unknown[]>(callback: (...args: Args) => void, ms?: number, ...args: Args): number;
declare function clearTimeout(id: number | undefined): void;
/** The panel must declare `nexus.http`, the handler must hold its token, and the host must be granted. */
declare function fetch(input: string | URL | Request, init?: RequestInit): Promise<Response>;

interface Console {
  log(...values: unknown[]): void;
  debug(...values: unknown[]): void;
  info(...values: unknown[]): void;
  warn(...values: unknown[]): void;
  error(...values: unknown[]): void;
}

declare class DOMException extends Error {
  constructor(message?: string, name?: string);
  readonly code: number;
}

declare class TextEncoder {
  readonly encoding: "utf-8";
  encode(text?: string): Uint8Array<ArrayBuffer>;
  encodeInto(text: string, destination: Uint8Array): { read: number; written: number };
}

declare class TextDecoder {
  constructor(label?: string, options?: { fatal?: boolean; ignoreBOM?: boolean });
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  decode(input?: BufferSource, options?: { stream?: boolean }): string;
}

declare class URL {
  constructor(url: string | URL, base?: string | URL);
  static canParse(url: string | URL, base?: string | URL): boolean;
  static parse(url: string | URL, base?: string | URL): URL | null;
  href: string;
  protocol: string;
  username: string;
  password: string;
  host: string;
  hostname: string;
  port: string;
  pathname: string;
  search: string;
  hash: string;
  readonly origin: string;
  readonly searchParams: URLSearchParams;
  toJSON(): string;
}

interface NamedValues<Value> extends Iterable<[string, Value]> {
  get(name: string): Value | null;
  has(name: string): boolean;
  delete(name: string): void;
  entries(): IterableIterator<[string, Value]>;
  keys(): IterableIterator<string>;
  values(): IterableIterator<Value>;
  forEach(callback: (value: Value, name: string, parent: this) => void): void;
}

interface URLSearchParams extends NamedValues<string> {}
declare class URLSearchParams {
  constructor(init?: string | Record<string, string> | Iterable<readonly string[]>);
  readonly size: number;
  append(name: string, value: string): void;
  set(name: string, value: string): void;
  getAll(name: string): string[];
  has(name: string, value?: string): boolean;
  delete(name: string, value?: string): void;
  sort(): void;
}

type HeadersInit = Record<string, string> | Iterable<readonly string[]>;

interface Headers extends NamedValues<string> {}
declare class Headers {
  constructor(init?: HeadersInit);
  append(name: string, value: string): void;
  set(name: string, value: string): void;
  getSetCookie(): string[];
}

interface FormData extends NamedValues<string | File> {}
declare class FormData {
  append(name: string, value: string | Blob, filename?: string): void;
  set(name: string, value: string | Blob, filename?: string): void;
  getAll(name: string): (string | File)[];
}

declare class Blob {
  constructor(parts?: Iterable<string | BufferSource | Blob>, options?: { type?: string });
  readonly size: number;
  readonly type: string;
  slice(start?: number, end?: number, type?: string): Blob;
  text(): Promise<string>;
  bytes(): Promise<Uint8Array<ArrayBuffer>>;
  arrayBuffer(): Promise<ArrayBuffer>;
  stream(): BodyStream;
}

declare class File extends Blob {
  constructor(parts: Iterable<string | BufferSource | Blob>, name: string, options?: { type?: string; lastModified?: number });
  readonly name: string;
  readonly lastModified: number;
}

/** A body has arrived whole before it is read. It cannot be piped, and no other stream can be made. */
interface BodyStream extends AsyncIterable<Uint8Array> {
  readonly locked: boolean;
  cancel(): Promise<void>;
  getReader(): {
    readonly closed: Promise<void>;
    read(): Promise<{ done: false; value: Uint8Array } | { done: true; value: undefined }>;
    cancel(): Promise<void>;
    releaseLock(): void;
  };
}

type BodyInit = string | BufferSource | Blob | FormData | URLSearchParams;

interface Body {
  readonly headers: Headers;
  readonly body: BodyStream | null;
  readonly bodyUsed: boolean;
  text(): Promise<string>;
  json(): Promise<unknown>;
  bytes(): Promise<Uint8Array<ArrayBuffer>>;
  arrayBuffer(): Promise<ArrayBuffer>;
  blob(): Promise<Blob>;
  formData(): Promise<FormData>;
}

interface RequestInit {
  method?: string;
  headers?: HeadersInit;
  body?: BodyInit | null;
  redirect?: "follow" | "manual" | "error";
  cache?: "default" | "no-store" | "reload" | "no-cache" | "force-cache";
  signal?: AbortSignal | null;
}

interface Request extends Body {}
declare class Request {
  constructor(input: string | URL | Request, init?: RequestInit);
  readonly url: string;
  readonly method: string;
  readonly redirect: "follow" | "manual" | "error";
  readonly signal: AbortSignal;
  clone(): Request;
}

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: HeadersInit;
}

interface Response extends Body {}
declare class Response {
  constructor(body?: BodyInit | null, init?: ResponseInit);
  static json(value: unknown, init?: ResponseInit): Response;
  static redirect(url: string | URL, status?: number): Response;
  static error(): Response;
  readonly ok: boolean;
  readonly status: number;
  readonly statusText: string;
  readonly type: string;
  readonly url: string;
  readonly redirected: boolean;
  clone(): Response;
}

declare class Event {
  constructor(type: string, options?: { cancelable?: boolean });
  readonly type: string;
  readonly target: EventTarget | null;
  readonly cancelable: boolean;
  readonly defaultPrevented: boolean;
  preventDefault(): void;
  stopImmediatePropagation(): void;
}

type EventListener = ((event: Event) => void) | { handleEvent(event: Event): void };

declare class EventTarget {
  addEventListener(type: string, listener: EventListener, options?: { once?: boolean; signal?: AbortSignal }): void;
  removeEventListener(type: string, listener: EventListener): void;
  dispatchEvent(event: Event): boolean;
}

declare class AbortSignal extends EventTarget {
  private constructor();
  static abort(reason?: unknown): AbortSignal;
  static timeout(ms: number): AbortSignal;
  static any(signals: Iterable<AbortSignal>): AbortSignal;
  readonly aborted: boolean;
  readonly reason: unknown;
  onabort: ((event: Event) => void) | null;
  throwIfAborted(): void;
}

declare class AbortController {
  readonly signal: AbortSignal;
  abort(reason?: unknown): void;
}

interface Crypto {
  randomUUID(): string;
  getRandomValues<Integers extends ArrayBufferView>(array: Integers): Integers;
  readonly subtle: SubtleCrypto;
}

type HashName = "SHA-1" | "SHA-256" | "SHA-384" | "SHA-512";
type HmacAlgorithm = { name: "HMAC"; hash: HashName | { name: HashName }; length?: number };
type KeyUsage = "sign" | "verify";

declare class CryptoKey {
  private constructor();
  readonly type: "secret";
  readonly extractable: boolean;
  readonly algorithm: HmacAlgorithm;
  readonly usages: KeyUsage[];
}

/** Digests and HMAC only. */
declare class SubtleCrypto {
  private constructor();
  digest(algorithm: HashName | { name: HashName }, data: BufferSource): Promise<ArrayBuffer>;
  generateKey(algorithm: HmacAlgorithm, extractable: boolean, usages: KeyUsage[]): Promise<CryptoKey>;
  importKey(format: "raw", key: BufferSource, algorithm: HmacAlgorithm, extractable: boolean, usages: KeyUsage[]): Promise<CryptoKey>;
  exportKey(format: "raw", key: CryptoKey): Promise<ArrayBuffer>;
  sign(algorithm: "HMAC" | { name: "HMAC" }, key: CryptoKey, data: BufferSource): Promise<ArrayBuffer>;
  verify(algorithm: "HMAC" | { name: "HMAC" }, key: CryptoKey, signature: BufferSource, data: BufferSource): Promise<boolean>;
}
