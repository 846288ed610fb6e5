"""The `$` names of handlers and tests, from the declarations that `nexus new --template typescript` writes."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from harness.scratch import Scratch

from reference.markdown import code, link, listed
from reference.source import SourceError, described, expect, paragraphs, read, strings_of

DECLARATIONS, CHECKER = "host/authoring/templates/typescript/nexus.d.ts", "runtime/nxml/src/js/mod.rs"
SOURCE = f"`{DECLARATIONS}`"
# The comment of a type starts with the `$` name that has this type, if there is one.
DOLLAR_NAME = r"`(\$[\w.]+)`( in a test)?"


@dataclass(frozen=True)
class Declaration:
    doc: str
    # Its first line, and the lines that are indented under it or that close it.
    text: str

    @property
    def name(self) -> str:
        """It is empty for a call signature."""
        return expect(r"\A(?:type |interface |readonly )?(\w*)", self.text, self.text)[1]

    @property
    def signature(self) -> str:
        line = " ".join(re.sub(r"/\*\*.*?\*/", "", self.text, flags=re.DOTALL).split())
        return re.sub(r"(?<=\() |, (?=\))|;(?= \})|;$|^readonly ", "", line)

    def members(self) -> list["Declaration"]:
        return declarations(self.text.partition("{\n")[2].rpartition("\n}")[0])


def page(_: Scratch) -> Iterator[str]:
    text = read(DECLARATIONS)
    sections: dict[str, list[Declaration]] = {}
    for own in declarations(expect(r"^declare namespace Nexus \{\n(.*?)^\}", text, DECLARATIONS)[1]):
        dollar = re.match(DOLLAR_NAME, described(own.doc, f"Nexus.{own.name}"))
        sections.setdefault(dollar[0] if dollar else code(own.name), []).append(own)
    check_against_checker(sections)

    yield "# The API of handlers and tests"
    yield "Code in a panel has these names. Their types are in the TypeScript namespace `Nexus`."
    yield "In a handler: " + ", ".join(link(own) for own in sections if "$" in own and "test" not in own)
    yield "In a test: " + ", ".join(link(own) for own in sections if "$" in own and "test" in own)
    for heading, types in sections.items():
        yield f"{'##' if '$' in heading else '###'} {heading}"
        for own in types:
            yield from explain(own, is_named="$" in heading)

    yield "## The web's APIs"
    names = re.findall(r"^declare (?:class|function|var) (\w+)", text, re.MULTILINE)
    yield f"Besides the language's own globals, the sandbox has {listed(map(code, sorted(names, key=str.lower)))}."
    yield f"[nexus.d.ts](../../../{DECLARATIONS}) declares as much of each as there is."


def explain(declaration: Declaration, is_named: bool) -> Iterator[str]:
    yield declaration.doc
    if declaration.text.startswith("type "):
        yield code(declaration.signature)
    elif is_named:
        yield f"Its type is `Nexus.{declaration.name}`."
    # An overload shares the comment of the signature before it.
    groups: list[list[Declaration]] = []
    for member in declaration.members():
        if groups and not member.doc and groups[-1][0].name == member.name:
            groups[-1].append(member)
        else:
            described(member.doc, f"`{member.signature}` of Nexus.{declaration.name}")
            groups.append([member])
    if groups:
        yield "\n".join(f"- {'<br>'.join(code(own.signature) for own in group)}<br>{group[0].doc}" for group in groups)


def declarations(body: str) -> list[Declaration]:
    found, rest = [], textwrap.dedent(body).strip()
    while rest:
        own = expect(r"\A(?:/\*\*(.*?)\*/\n)?([\w(<\[][^\n]*(?:\n[ })][^\n]*)*)\s*", rest, f"`{rest[:60]}`")
        found.append(Declaration(paragraphs([line.lstrip(" *") for line in (own[1] or "").splitlines()]), own[2]))
        rest = rest[own.end() :]
    return found


def check_against_checker(sections: dict[str, list[Declaration]]) -> None:
    """Every name and member that the checker knows must be declared."""
    declared = set()
    for heading, types in sections.items():
        owner = heading.split("`")[1]
        declared |= {owner, *(f"{owner}.{member.name}" for own in types for member in own.members())}
    known, owner = set(strings_of(CHECKER, "API")), ""
    for word in strings_of(CHECKER, "MEMBERS"):
        if word.startswith("$"):
            owner = word
        else:
            known.add(f"{owner}.{word}")
    if missing := known - declared:
        raise SourceError(f"{DECLARATIONS} does not describe {sorted(missing)}")
