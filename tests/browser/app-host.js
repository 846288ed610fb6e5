// An MCP host's page, around the official bridge. The test bundles it, and gives it `callTool`.

import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

/** What a host applies to an App that asks for nothing. The bridge leaves that to its user. */
const DEFAULT_POLICY =
  "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; " +
  "img-src 'self' data:; media-src 'self' data:; connect-src 'none'";

window.openedLinks = [];

window.showApp = async ({ html, input, result }) => {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.sandbox = "allow-scripts";
  frame.style.width = "720px";

  const capabilities = { serverTools: {}, openLinks: {} };
  const bridge = new AppBridge(null, { name: "host", version: "1" }, capabilities, { hostContext: { theme: "dark" } });
  bridge.oncalltool = (request) => window.callTool(request);
  bridge.onopenlink = async ({ url }) => (window.openedLinks.push(url), {});
  bridge.onsizechange = ({ height }) => (frame.style.height = `${height}px`);
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: input });
    await bridge.sendToolResult(result);
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html.replace(
    "<head>",
    `<head><meta http-equiv="Content-Security-Policy" content="${DEFAULT_POLICY}">`,
  );
  window.bridge = bridge;
};
