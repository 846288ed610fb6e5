// An editor with one open file, made of the libraries that VS Code's own client is made of.

import { EventEmitter, once } from "node:events";
import { pathToFileURL } from "node:url";

import * as lsp from "vscode-languageserver-protocol/node";
import { TextDocument } from "vscode-languageserver-textdocument";

import { NEXUS } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";

/** Marks the cursor in a text. */
const CURSOR = "‸";

export class Editor {
  #published = new EventEmitter();
  #version = 0;

  static async start(test, ...flags) {
    const [editor, scratch] = [new Editor(), new Scratch(test)];
    const server = scratch.start({ command: NEXUS, args: ["lsp", ...flags], stdin: "pipe" });
    const connection = lsp.createProtocolConnection(server.stdout, server.stdin);
    Object.assign(editor, { connection, closed: server.closed, uri: pathToFileURL(scratch.path("p.nxml")).href });
    test.after(() => connection.dispose());
    connection.onNotification(lsp.PublishDiagnosticsNotification.type, (own) => editor.#published.emit("news", own));
    connection.listen();
    const hello = { processId: null, rootUri: null, capabilities: {} };
    editor.capabilities = (await connection.sendRequest(lsp.InitializeRequest.type, hello)).capabilities;
    await connection.sendNotification(lsp.InitializedNotification.type, {});
    return editor;
  }

  /** Sends a notification about the file, and gives the diagnostics that follow. */
  async notify(method, textDocument, more) {
    const published = once(this.#published, "news", { signal: AbortSignal.timeout(30_000) });
    await this.connection.sendNotification(`textDocument/${method}`, {
      textDocument: { uri: this.uri, ...textDocument },
      ...more,
    });
    return (await published)[0].diagnostics;
  }

  /** Makes this the file's text, and gives its diagnostics. */
  type(marked) {
    const [text, version] = [marked.replace(CURSOR, ""), ++this.#version];
    this.document = TextDocument.create(this.uri, "nxml", version, text);
    this.position = this.document.positionAt(marked.indexOf(CURSOR));
    return version === 1
      ? this.notify("didOpen", { languageId: "nxml", version, text })
      : this.notify("didChange", { version }, { contentChanges: [{ text }] });
  }

  /** Types a text, and makes a request at its cursor. */
  async ask(method, marked) {
    const diagnostics = await this.type(marked);
    const [textDocument, position] = [{ uri: this.uri }, this.position];
    const params = {
      codeAction: { range: { start: position, end: position }, context: { diagnostics } },
      formatting: { options: { tabSize: 2, insertSpaces: true } },
    }[method] ?? { position };
    return this.connection.sendRequest(`textDocument/${method}`, { textDocument, ...params });
  }

  edited(edits) {
    return TextDocument.applyEdits(this.document, edits);
  }
}
