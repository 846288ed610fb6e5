"""Replies in the formats of the services that are searched, and small OpenAPI documents."""

import json
from collections.abc import Callable
from dataclasses import dataclass

OFFICIAL = "io.modelcontextprotocol.registry/official"
# No test connects to a candidate here. If the product did, it would stay on this machine.
NOWHERE = "http://127.0.0.1:1"


def server_json(name, **more):
    remotes = [{"type": "streamable-http", "url": f"{NOWHERE}/{name}/mcp"}]
    return {"name": name, "description": "Weather", "version": "1.2.0", **(more or {"remotes": remotes})}


def package(kind="npm", identifier="@acme/wx", version="1.2.0", **more):
    return {"registryType": kind, "identifier": identifier, "version": version, "transport": {"type": "stdio"}, **more}


def registry_row(name, status="active", **more):
    return {"server": server_json(name, **more), "_meta": {OFFICIAL: {"status": status, "isLatest": True}}}


def registry_page(rows, cursor=None):
    return {"servers": rows, "metadata": {"count": len(rows), "nextCursor": cursor}}


def npm_package(name, **more):
    return {"name": name, "version": "1.2.0", "description": "Weather", "keywords": ["mcp"], **more}


def npm_object(name, **more):
    return {"package": npm_package(name, **more), "score": {"final": 412.5}, "searchScore": 412.5}


def repository(name, **more):
    return {"full_name": name, "html_url": f"{NOWHERE}/{name}", "description": None, "topics": ["mcp-server"], **more}


def guru_api(name, title="Weather"):
    versions = {own: {"info": {"title": title}, "swaggerUrl": f"{NOWHERE}/{name}/{own}.json"} for own in ["v1", "v2"]}
    return {"preferred": "v1", "versions": versions}


def web_result(name):
    return {"title": name, "url": f"{NOWHERE}/{name}", "content": "Weather", "engine": "one", "score": 4.0}


@dataclass
class Service:
    source: str
    path: str
    entry: Callable
    page: Callable

    def listing(self, *names):
        return self.page([self.entry(name) for name in names])


SERVICES = [
    Service("mcp_registry", "/v0.1/servers", registry_row, registry_page),
    Service("npm", "/-/v1/search", npm_object, lambda all: {"objects": all, "total": len(all)}),
    Service("github", "/search/repositories", repository, lambda all: {"items": all, "total_count": len(all)}),
    Service(
        "apis_guru",
        "/v2/list.json",
        lambda name: (name, guru_api(name)),
        lambda all: dict(own if isinstance(own, tuple) else (f"weather {own}", own) for own in all),
    ),
    Service("web_search", "/search", web_result, lambda all: {"results": all, "unresponsive_engines": []}),
]


def completion(content):
    content = json.dumps(content) if isinstance(content, dict) else content
    return {"choices": [{"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}]}


def spec(paths, **more):
    return {"openapi": "3.0.3", "info": {"title": "Wx", "version": "1"}, "paths": paths, **more}


def operation(name, *parameters, **more):
    return {"operationId": name, "parameters": parameters, "responses": {"200": {"description": "Fine"}}, **more}


def parameter(name, place="query", kind="string", **more):
    return {"name": name, "in": place, "required": place == "path", "schema": {"type": kind}, **more}


def body(schema, media_type="application/json"):
    return {"required": True, "content": {media_type: {"schema": schema}}}
