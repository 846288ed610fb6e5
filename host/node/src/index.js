// Runs Nexus panels inside a Node program.

export { Changes } from "./changes.js";
export { Collection } from "./collection.js";
export { Denied, NexusError } from "./errors.js";
export { extensionContext } from "./extensions.js";
export { Host } from "./host.js";
export { Panel } from "./panel.js";

/** @typedef {import("./types.js").CallOptions} CallOptions */
/** @typedef {import("./types.js").Change} Change */
/** @typedef {import("./types.js").ExtensionContext} ExtensionContext */
/** @typedef {import("./types.js").HostOptions} HostOptions */
/** @typedef {import("./types.js").McpServer} McpServer */
/** @typedef {import("./types.js").Query} Query */
/** @typedef {import("./types.js").StoredFile} StoredFile */
/** @typedef {import("./types.js").ToolInfo} ToolInfo */
/**
 * @template [Value=unknown]
 * @typedef {import("./types.js").Outcome<Value>} Outcome
 */
