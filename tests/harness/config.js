// The text of a scratch home's config.toml.

const REMOTE_SOURCES = ["mcp_registry", "npm", "github", "apis_guru", "web_search", "llm_suggest", "mdns"];

/** A config with these servers and more TOML, in which discovery can reach nothing outside this machine. */
export function configText(servers, rest) {
  const sources = Object.fromEntries(REMOTE_SOURCES.map((source) => [source, false]));
  const tables = Object.entries(servers).map(([name, settings]) => table(`servers.${name}`, settings));
  return [...tables, rest, table("server_discovery_pipeline.sources", sources)].join("\n");
}

const table = (name, entries) => [`[${name}]`, ...pairs(entries), ""].join("\n");

const pairs = (entries) => Object.entries(entries).map(([key, value]) => `${JSON.stringify(key)} = ${toml(value)}`);

function toml(value) {
  if (Array.isArray(value)) return `[${value.map(toml).join(", ")}]`;
  return typeof value === "object" ? `{ ${pairs(value).join(", ")} }` : JSON.stringify(value);
}
