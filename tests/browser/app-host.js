// An MCP host's page, around the official bridge. The test bundles it, and gives it `callTool`.

import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

/** What a host applies to an App, which by default asks for nothing. The bridge leaves that to its user. */
function policyFor({ connectDomains = ["'none'"], resourceDomains = [] } = {}) {
  const own = ["'self'", ...resourceDomains].join(" ");
  return (
    `default-src 'none'; script-src ${own} 'unsafe-inline'; style-src ${own} 'unsafe-inline'; ` +
    `img-src ${own} data:; media-src ${own} data:; connect-src ${connectDomains.join(" ")}`
  );
}

window.openedLinks = [];

/** What the App has asked of the host. */
window.asked = { messages: [], contexts: [], downloads: [] };

/** Without a `result`, the test sends it through `window.bridge`. */
window.showApp = async ({ html, input, result, csp, capabilities: more, context, width = 720 }) => {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.sandbox = "allow-scripts";
  frame.style.width = `${width}px`;
  frame.style.maxWidth = "100%";

  const capabilities = { serverTools: {}, openLinks: {}, ...more };
  const hostContext = { theme: "dark", ...context };
  const bridge = new AppBridge(null, { name: "host", version: "1" }, capabilities, { hostContext });
  bridge.oncalltool = (request) => window.callTool(request);
  bridge.onopenlink = async ({ url }) => (window.openedLinks.push(url), {});
  bridge.onmessage = async (message) => (window.asked.messages.push(message), {});
  bridge.onupdatemodelcontext = async ({ content }) => (window.asked.contexts.push(content[0].text), {});
  bridge.ondownloadfile = async ({ contents }) => (window.asked.downloads.push(...contents), {});
  bridge.onrequestdisplaymode = async ({ mode }) => ({ mode });
  bridge.onsizechange = ({ height }) => (frame.style.height = `${height}px`);
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: input });
    if (result) await bridge.sendToolResult(result);
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html.replace(
    "<head>",
    `<head><meta http-equiv="Content-Security-Policy" content="${policyFor(csp)}">`,
  );
  window.bridge = bridge;
};
