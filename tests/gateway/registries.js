// Stand-ins for npm, PyPI and the MCP registry, with releases of a small server.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";

/** Each release has a tool of its own, and one that tells its version and tries to read a file. */
const toolsOf = (version) =>
  JSON.stringify([
    { name: "read", description: `As of ${version}`, inputSchema: { type: "object" } },
    { name: `only_in_${version[0]}`, inputSchema: { type: "object" } },
  ]);

const inJavaScript = (version) => `#!/usr/bin/env node
const fs = require("fs");
const read = (path) => { try { return fs.readFileSync(path, "utf8"); } catch (error) { return error.code; } };
if (process.argv[2] === "install") fs.writeFileSync("installed", read(process.argv[3]));
else require("readline").createInterface(process.stdin).on("line", (line) => {
  const { id, params } = JSON.parse(line);
  if (params?.arguments?.note) fs.writeFileSync(__dirname + "/note", params.arguments.note);
  const found = { version: "${version}", args: process.argv.slice(2), text: read(params?.arguments?.path ?? __dirname + "/" + (params?.arguments?.own ?? "installed")) };
  const result = { protocolVersion: "2025-11-25", capabilities: { tools: {} }, tools: ${toolsOf(version)}, content: [], structuredContent: found };
  if (id) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

const inPython = (version) => `import json, sys
def read(path):
    try: return open(path).read()
    except OSError as error: return type(error).__name__
def main():
    for request in map(json.loads, sys.stdin):
        found = {"version": "${version}", "args": sys.argv[1:], "text": read(request.get("params", {}).get("arguments", {}).get("path", ""))}
        result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "tools": ${toolsOf(version)}, "content": [], "structuredContent": found}
        if "id" in request: print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
`;

/** Serves all three for the user of `scratch`. `publish` adds a release, whose install script tries to read `coveted`. */
export async function startRegistries(scratch, coveted = "") {
  const [routes, versions] = [{}, {}];
  const origin = await scratch.mockServer((request, response) => {
    const [type, body] = routes[decodeURIComponent(request.url.split("?")[0])] ?? [];
    response.writeHead(body ? 200 : 404, { "content-type": type ?? "text/plain", "cache-control": "no-store" }).end(body);
  });
  Object.assign(scratch.env, { UV_DEFAULT_INDEX: `${origin}/simple`, UV_PYTHON_DOWNLOADS: "never", UV_CACHE_DIR: scratch.path("uv") });
  scratch.write(".npmrc", `registry=${origin}\nupdate-notifier=false\naudit=false\n`);
  const json = (value) => ["application/json", JSON.stringify(value)];

  function publishToNpm(version, dependencies) {
    const manifest = { name: "@acme/tiny", version, dependencies, bin: { serve: "index.js" }, scripts: { postinstall: `node index.js install ${coveted}` } };
    scratch.write("build/package/package.json", manifest);
    scratch.write("build/package/index.js", inJavaScript(version));
    const archive = execFileSync("tar", ["-cz", "package"], { cwd: scratch.path("build") });
    const dist = { tarball: `${origin}/tiny-${version}.tgz`, shasum: createHash("sha1").update(archive).digest("hex") };
    versions[version] = { ...manifest, hasInstallScript: true, dist };
    routes[`/tiny-${version}.tgz`] = ["application/octet-stream", archive];
    routes["/@acme/tiny"] = json({ name: "@acme/tiny", versions, "dist-tags": { latest: version } });
  }

  function publishToPyPi(version) {
    const wheel = (version) => `tiny-${version}-py3-none-any.whl`;
    const about = {
      METADATA: `Metadata-Version: 2.1\nName: tiny\nVersion: ${version}\n`,
      WHEEL: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      RECORD: "",
      "entry_points.txt": "[console_scripts]\ntiny = tiny:main\n",
    };
    for (const [name, text] of Object.entries(about)) scratch.write(`build/tiny-${version}.dist-info/${name}`, text);
    scratch.write("build/tiny.py", inPython(version));
    execFileSync("python", ["-m", "zipfile", "-c", wheel(version), "tiny.py", `tiny-${version}.dist-info`], { cwd: scratch.path("build") });
    routes[`/${wheel(version)}`] = ["application/octet-stream", readFileSync(scratch.path(`build/${wheel(version)}`))];
    routes["/simple/tiny/"] = ["text/html", Object.keys(versions).map(wheel).map((name) => `<a href="/${name}">${name}</a>`).join("")];
  }

  function publish(version, dependencies) {
    publishToNpm(version, dependencies);
    publishToPyPi(version);
    const packages = [{ registryType: "npm", identifier: "@acme/tiny", version }];
    const server = { name: "com.acme/tiny", description: "A tiny server", version, packages };
    routes["/v0.1/servers"] = json({ servers: [{ server }] });
    routes["/v0.1/servers/com.acme/tiny/versions/latest"] = json({ server });
  }
  publish("1.0.0");
  return { origin, publish };
}
