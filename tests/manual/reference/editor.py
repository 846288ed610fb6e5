"""Asks `nexus lsp` about elements and components, as an editor would."""

import json
from dataclasses import dataclass
from typing import Any, TextIO, cast

from harness.process import Process
from harness.scratch import NEXUS, Scratch

from reference.markdown import code, listed
from reference.source import SourceError, described

CURSOR = "‸"
DOCUMENT = {"uri": "untitled:reference"}


@dataclass(frozen=True)
class Attribute:
    name: str
    meaning: str
    values: tuple[str, ...]

    def row(self) -> list[str]:
        return [code(self.name), self.meaning, listed(map(code, self.values), "or") if self.values else ""]


class Editor:
    """A `path` is the names of an element and of those around it, outermost first."""

    def __init__(self, user: Scratch) -> None:
        self.server = Process(user, NEXUS, "lsp")
        # A message's length is in bytes.
        self.answers = cast(TextIO, self.server.stdout).buffer
        self.request("initialize", capabilities={})
        self.send(method="initialized", params={})

    def children(self, path: list[str]) -> list[str]:
        return [own["label"] for own in self.ask("completion", path, f"<{CURSOR}")]

    def purpose(self, path: list[str]) -> str:
        hover = self.ask("hover", path[:-1], f"<{path[-1]}{CURSOR} />")
        # What it says of this one handler's tokens is not about the element.
        return described(hover and hover["contents"]["value"].partition("\n\nCapabilities (")[0], f"<{path[-1]}>")

    def attributes(self, path: list[str]) -> list[Attribute]:
        offered = {own["label"]: own["detail"] for own in self.ask("completion", path[:-1], f"<{path[-1]} {CURSOR}/>")}
        return [
            Attribute(name, described(meaning, f"`{name}` of <{path[-1]}>"), self.values(path, name))
            for name, meaning in offered.items()
        ]

    def values(self, path: list[str], attribute: str) -> tuple[str, ...]:
        # The tokens that it offers depend on the panel.
        if attribute == "capabilities":
            return ()
        return tuple(
            own["label"] for own in self.ask("completion", path[:-1], f'<{path[-1]} {attribute}="{CURSOR}" />')
        )

    def ask(self, method: str, path: list[str], inside: str) -> Any:
        text = "".join(f"<{name}>" for name in path) + inside + "".join(f"</{name}>" for name in reversed(path))
        self.send(
            method="textDocument/didOpen", params={"textDocument": {**DOCUMENT, "text": text.replace(CURSOR, "")}}
        )
        position = {"line": 0, "character": text.index(CURSOR)}
        return self.request(f"textDocument/{method}", textDocument=DOCUMENT, position=position)

    def request(self, method: str, **params: object) -> Any:
        self.send(id=1, method=method, params=params)
        while header := self.answers.readline():
            self.answers.readline()
            message = json.loads(self.answers.read(int(header.removeprefix(b"Content-Length:"))))
            if "id" in message:
                return message["result"]
        raise SourceError(f"the language server ended: {self.server.log.read_text()}")

    def send(self, **message: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message})
        print(f"Content-Length: {len(body)}\r\n\r\n{body}", end="", file=self.server.stdin, flush=True)
