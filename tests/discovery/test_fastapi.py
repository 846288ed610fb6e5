"""A real FastAPI app, from its own spec to calls through the gateway. It validates each request itself."""

import base64
import json
import socket
import threading
from typing import Annotated

import pytest
import uvicorn
from fastapi import Cookie, Depends, FastAPI, Form, Header, HTTPException, Query, UploadFile
from fastapi.security import APIKeyHeader
from harness.eventually import eventually
from harness.server import Server, text
from pydantic import BaseModel

app = FastAPI(title="Atlas", generate_unique_id_function=lambda route: route.name)


class Region(BaseModel):
    name: str
    motto: str | None = None
    parts: list["Region"] = []


@app.get("/cities/{name}")
def city(name: str, tags: Annotated[list[int], Query()], x_units: Annotated[str, Header()], zone: str = Cookie()):
    return [name, tags, x_units, zone]


@app.put("/regions/{name}")
def put_region(name: str, region: Region):
    return [name, region]


@app.post("/notes")
def note(words: Annotated[str, Form()]):
    return words


@app.post("/maps")
async def upload(file: UploadFile, label: Annotated[str, Form()]):
    return [label, list(await file.read())]


@app.delete("/cities/{name}", status_code=204)
def raze(name: str):
    if name != "Troy":
        raise HTTPException(404, "no such city")


@app.get("/vault")
def vault(key: Annotated[str, Depends(APIKeyHeader(name="X-Key"))]):
    return [key == "made-up-key", key]


@pytest.fixture(scope="module")
def origin():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        eventually(lambda: server.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def nexus(shared_user, origin):
    """It is running before the API is approved."""
    shared_user.env["ATLAS_KEY"] = "made-up-key"
    serving = Server(shared_user)
    shared_user.admit(f"{origin}/openapi.json", "atlas", "--auth-env", "ATLAS_KEY")
    eventually(lambda: "atlas__city" in serving.mcp_names())
    return serving


def value(nexus, tool, **arguments):
    return json.loads(text(nexus.call(f"atlas__{tool}", arguments)))


def test_parameters_go_by_name_to_the_path_the_query_a_header_and_a_cookie(nexus):
    given = {"name": "São Paulo?#", "tags": [1, 2], "x-units": "si", "zone": "south"}
    assert value(nexus, "city", **given) == list(given.values())


def test_a_recursive_model_goes_under_body(nexus):
    region = {"name": "inner", "motto": None, "parts": [{"name": "part", "motto": "Up", "parts": []}]}
    assert value(nexus, "put_region", name="outer", body=region) == ["outer", region]


def test_forms_and_files_arrive(nexus):
    assert value(nexus, "note", body={"words": "a & b=c"}) == "a & b=c"
    file = base64.b64encode(bytes([0, 255, 13, 10])).decode()
    assert value(nexus, "upload", body={"file": file, "label": "old"}) == ["old", [0, 255, 13, 10]]


def test_a_status_is_told_where_there_is_no_body_or_it_failed(nexus):
    assert "204" in text(nexus.call("atlas__raze", {"name": "Troy"}))
    refusal = text(nexus.call("atlas__raze", {"name": "Rome"}), is_error=True)
    assert "404" in refusal and "no such city" in refusal


def test_the_key_is_sent_and_never_shown(nexus):
    is_right, echo = value(nexus, "vault")
    assert is_right and "made-up-key" not in echo
    assert nexus.tools("atlas")["vault"]["inputSchema"]["properties"] == {}


def test_swagger_uis_page_leads_to_the_same_tools(user, origin, nexus):
    # There is no Chromium on this user's PATH, so the page's scripts are not fetched from their CDN.
    staged = user.json("introspect", f"{origin}/docs")
    assert sorted(user.show(staged["approval_id"])["tools"]) == sorted(nexus.tools("atlas"))
