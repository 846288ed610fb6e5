// What code has in the Nexus sandbox, besides the language itself.
//
// TypeScript's own libraries promise a little more than there is. `eval` and `Function` make no code here, and the only
// constructors of `Intl` are Collator, DateTimeFormat, ListFormat, NumberFormat, PluralRules and RelativeTimeFormat.

/** The types of a handler's `$` names. A module does not see those names, so a handler passes them as arguments. */
declare namespace Nexus {
  /** `$state`, for a panel whose keys and computed values are `Keys`. */
  type State<Keys> = Keys & Omit<StateMethods<Keys>, keyof Keys>;

  interface StateMethods<Keys> {
    get<Key extends keyof Keys>(key: Key): Keys[Key];
    set<Key extends keyof Keys>(key: Key, value: Keys[Key]): void;
    update<Key extends keyof Keys>(key: Key, change: (value: Keys[Key]) => Keys[Key]): void;
    has(key: string): boolean;
    delete(key: keyof Keys): void;
    keys(): (keyof Keys)[];
  }

  /** `$caller` */
  interface Caller {
    readonly name: string;
    readonly roles: readonly string[];
    /** Also true for the operator, who counts as having every role. */
    hasRole(role: string): boolean;
  }

  /** `$db`, for a panel whose collections hold `Rows`, by name. */
  type Db<Rows> = { readonly [Name in keyof Rows]: Collection<Rows[Name]> };

  type RowId = string | number;

  interface Collection<Fields, Row = Readonly<Fields & { id: RowId }>> {
    insert(row: Fields & { id?: RowId }): Row;
    put(row: Fields & { id?: RowId }): Row;
    get(id: RowId): Row | null;
    update(id: RowId, fields: Partial<Fields>): Row;
    delete(id: RowId): boolean;
    find(query?: { where?: Where; orderBy?: string; limit?: number; after?: Row | null }): Row[];
    count(query?: { where?: Where }): number;
    aggregate(query: { where?: Where; groupBy?: string; sum?: string; min?: string; max?: string }): Group[];
    search(text: string, query?: { where?: Where; limit?: number }): Row[];
  }

  /** Maps fields, or dotted paths, to a value or to operators. */
  type Where = Record<string, string | number | boolean | null | Operators>;

  type Operators = { [Bound in "gt" | "gte" | "lt" | "lte"]?: string | number } & { ne?: unknown; in?: unknown[]; has?: unknown };

  interface Group {
    [field: string]: unknown;
    count: number;
    sum?: Record<string, number>;
    min?: Record<string, unknown>;
    max?: Record<string, unknown>;
  }

  /** `$fail`: ends the call with `REJECTED`. It cannot be caught. */
  type Fail = (message: string) => never;

  /** `$tools` */
  type Tools = Record<string, (args?: object) => Promise<unknown>>;

  /** `$files`. A new file exists once this call commits. */
  interface Files {
    /** A text is stored as UTF-8. Without a `type`, the file has the one that its name suggests. */
    put(content: string | ArrayBuffer | ArrayBufferView, options?: { name?: string; type?: string }): StoredFile;
    bytes(file: Pick<StoredFile, "uri"> | string): Uint8Array;
    /** Throws if the bytes are not valid in the encoding, by default UTF-8. A byte order mark overrides it. */
    text(file: Pick<StoredFile, "uri"> | string, encoding?: string): string;
  }

  /** A reference to a file, to keep in state or in a row. An argument of the type `file` is one. */
  interface StoredFile {
    readonly uri: string;
    readonly name: string;
    readonly type: string;
    /** In bytes. */
    readonly size: number;
  }

  /** `$jobs`: calls that are made later. Both methods take effect when this call commits. */
  interface Jobs {
    /** Gives the job's id. */
    run(tool: string, args?: object, options?: JobOptions): string;
    /** Gives whether the job was still waiting. */
    cancel(id: string): boolean;
  }

  /** `after` is in milliseconds from now, and a number in `at` in milliseconds since 1970. */
  type JobOptions = ({ after?: number; at?: never } | { at?: Date | string | number; after?: never }) & {
    /** The job replaces the waiting one with the same key. */
    key?: string | number;
    /** How often it may fail; 20 by default. */
    attempts?: number;
  };

  /** `$job`, which is `null` unless the call is a job. */
  interface Job {
    /** It is the same in every attempt. */
    readonly id: string;
    /** From 1. */
    readonly attempt: number;
  }

  /** `$request`, which is `null` outside a route. Reading the body as what it is not throws. */
  interface RouteRequest<Json = unknown> {
    readonly method: string;
    /** Below `/r/ID`, and still percent-encoded. */
    readonly path: string;
    /** A name that comes more than once has a list, here and in `form`. */
    readonly query: Record<string, string | string[] | undefined>;
    /** The names are in lower case. */
    readonly headers: Record<string, string | undefined> & { get(name: string): string | null };
    readonly text: string;
    readonly json: Json;
    readonly form: Record<string, string | File | (string | File)[] | undefined>;
    readonly bytes: Uint8Array<ArrayBuffer>;
  }

  /** `$emit`: adds an event, which is delivered only if the call succeeds. */
  interface Emit {
    (name: string, payload?: unknown): void;
    toast(message: string, level?: "info" | "success" | "warn" | "error"): void;
  }

  /** `$log` */
  interface Log extends Console {
    (...values: unknown[]): void;
  }

  /** `$progress` */
  type Progress = (done: number, total?: number, message?: string) => void;

  /** `$time` */
  interface Time {
    now(): number;
    sleep(ms: number): Promise<void>;
  }

  /** `$reply`: adds content to the result. A text in place of bytes is read as base64. */
  interface Reply {
    text(text: string): void;
    image(data: BufferSource | string, mimeType: string): void;
    audio(data: BufferSource | string, mimeType: string): void;
    resource(resource: { uri: string; mimeType?: string } & ({ text: string } | { blob: BufferSource | string })): void;
    link(link: { uri: string; name: string; title?: string; description?: string; mimeType?: string }): void;
  }

  /** `$ask`. With each answer, the call runs again from its start. */
  interface Ask {
    can(kind: "elicit" | "sample" | "roots"): boolean;
    elicit<Content = Record<string, unknown>>(
      key: string,
      request: string | { message: string; schema?: object },
    ): Promise<{ action: "accept"; content: Content } | { action: "decline" | "cancel"; content?: undefined }>;
    sample(
      key: string,
      request: string | { messages: object[]; maxTokens: number; [option: string]: unknown },
    ): Promise<{ role: "user" | "assistant"; content: ContentBlock; model: string }>;
    roots(key: string): Promise<{ roots: { uri: string; name?: string }[] }>;
  }

  /** `$view`: commands to the open views, by a component's `id`. */
  interface View {
    /** Sends a message to the chat, if a person's action in an App made this call. */
    prompt(text: string): void;
    focus(id: string): void;
    scrollTo(id: string, position?: "top" | "bottom" | number): void;
    setFilter(id: string, filter: string | object): void;
    command(id: string, name: ViewCommand, ...details: unknown[]): void;
    getElementById(id: string): {
      setProp(name: string, value: unknown): void;
      call(name: ViewCommand, ...details: unknown[]): void;
    } | null;
  }

  type ViewCommand = "clear" | "blur" | "select" | "scrollIntoView" | "scrollToTop" | "scrollToBottom";

  /** `$ext`, with the built-in extensions under their default aliases. The panel must declare those that it uses. */
  interface Ext {
    http: Http;
    fs: Fs;
    mcp: Mcp;
    exists(alias: string): boolean;
    list(): string[];
    methods(alias: string): string[];
  }

  /** `$ext.http`. An error status is a result like any other; a failed connection or a timeout throws. */
  interface Http {
    get: HttpMethod;
    head: HttpMethod;
    options: HttpMethod;
    delete: HttpMethod;
    post: HttpMethodWithBody;
    put: HttpMethodWithBody;
    patch: HttpMethodWithBody;
    request(request: HttpRequest & { responseType: "bytes" }): Promise<HttpResponse<Uint8Array>>;
    request<Data = unknown>(request: HttpRequest): Promise<HttpResponse<Data>>;
  }

  interface HttpMethod {
    (url: string, options: HttpOptions & { responseType: "bytes" }): Promise<HttpResponse<Uint8Array>>;
    <Data = unknown>(url: string, options?: HttpOptions): Promise<HttpResponse<Data>>;
  }

  /** A text or bytes are sent as they are, a `URLSearchParams` as a form, and any other body as JSON. */
  interface HttpMethodWithBody {
    (url: string, body: unknown, options: HttpOptions & { responseType: "bytes" }): Promise<HttpResponse<Uint8Array>>;
    <Data = unknown>(url: string, body?: unknown, options?: HttpOptions): Promise<HttpResponse<Data>>;
  }

  interface HttpOptions {
    headers?: Record<string, string>;
    /** In milliseconds. */
    timeout?: number;
    redirect?: "follow" | "manual";
    responseType?: "bytes";
  }

  interface HttpRequest extends HttpOptions {
    url: string;
    method?: string;
    body?: unknown;
  }

  interface HttpResponse<Data = unknown> {
    status: number;
    statusText: string;
    ok: boolean;
    /** The names are in lower case. */
    headers: Record<string, string | undefined>;
    /** Parsed JSON, a text, or a `Uint8Array` if the body is no text. */
    data: Data;
    json?: Data;
    setCookies?: string[];
  }

  /** `$ext.fs`. A path is absolute, or relative to the folder of the panel's file. */
  interface Fs {
    readFile(path: string): Promise<string>;
    readBytes(path: string): Promise<Uint8Array>;
    readDir(path: string): Promise<string[]>;
    stat(path: string): Promise<{ size: number; isFile: boolean; isDirectory: boolean; modified: number }>;
    writeFile(path: string, content: string | BufferSource): Promise<null>;
    mkdir(path: string): Promise<null>;
    rename(from: string, to: string): Promise<null>;
    remove(path: string): Promise<null>;
  }

  /** `$ext.mcp` */
  interface Mcp {
    call<Structured = unknown>(
      server: string,
      tool: string,
      args?: object,
    ): Promise<{ content: ContentBlock[]; structuredContent?: Structured; isError?: boolean }>;
  }

  type ContentBlock =
    | { type: "text"; text: string }
    | { type: "image" | "audio"; data: string; mimeType: string }
    | { type: "resource"; resource: { uri: string; mimeType?: string; text?: string; blob?: string } }
    | { type: "resource_link"; uri: string; name: string };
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
