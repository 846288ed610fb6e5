"""Reads declarations and their comments from Rust that rustfmt has laid out. It refuses what it does not expect."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


class SourceError(Exception):
    """A source lacks a description, or does not have the form that its page counts on."""


def described(text: str | None, what: str) -> str:
    if not text:
        raise SourceError(f"{what} has no description")
    return text


def expect(pattern: str, text: str, what: str) -> re.Match[str]:
    if found := re.search(pattern, text, re.MULTILINE | re.DOTALL):
        return found
    raise SourceError(f"cannot read {what}")


def read(path: str) -> str:
    return (ROOT / path).read_text()


def paragraphs(lines: list[str]) -> str:
    """The lines of a comment, with each paragraph on one line."""
    text = "\n".join(line.strip() for line in lines)
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in text.split("\n\n")).strip()


def strings_of(path: str, constant: str) -> list[str]:
    """All the string literals in a constant."""
    value = expect(rf"const {constant}: [^=]+=(.*?);$", read(path), f"{constant} in {path}")[1]
    return re.findall(r'"(.*?)"', value)


@dataclass(frozen=True)
class Item:
    """A struct or an enum, or one of its fields or variants."""

    name: str
    # A field's type, or what follows the `=` of a variant.
    value: str
    # The comments, doc comments and attributes above it.
    above: list[str]
    place: str
    members: list["Item"]

    def comment(self, marker: str) -> str:
        return paragraphs([line.removeprefix(marker) for line in self.above if line.split(" ")[0] == marker])

    @property
    def doc(self) -> str:
        return described(self.comment("///"), f"{self.name} in {self.place}")

    def serde(self, option: str) -> str | None:
        """The value of an option in `#[serde(...)]`, which is empty for a flag."""
        attributes = " ".join(line for line in self.above if line.startswith("#[serde("))
        found = re.search(rf'\b{option}\b(?: = "(.*?)")?', attributes)
        return found and (found[1] or "")

    def serialized(self) -> dict[str, "Item"]:
        """The members, by the names that serde gives them."""
        kept = (member for member in self.members if member.serde("skip") is None)
        return {member.serde("rename") or renamed(member.name, self.serde("rename_all")): member for member in kept}


def renamed(name: str, rule: str | None) -> str:
    snake = re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower()
    camel = re.sub(r"_(.)", lambda found: found[1].upper(), snake)
    rules = {"snake_case": snake, "SCREAMING_SNAKE_CASE": snake.upper(), "camelCase": camel, "lowercase": name.lower()}
    return rules[rule] if rule else name


def item(path: str, opening: str) -> Item:
    """The item that starts with words such as `struct Limits`."""
    pattern = rf"((?:^(?://|#\[)[^\n]*\n)*)^(?:pub )?{opening} \{{\n(.*?)^\}}"
    head, body = expect(pattern, read(path), f"`{opening}` in {path}").groups()
    members, above = [], []
    for line in map(str.strip, body.splitlines()):
        if line.startswith(("//", "#[")):
            above.append(line)
        elif line:
            found = expect(r"^(?:pub(?:\(crate\))? )?(\w+)(?:(?::| =) (.+))?,$", line, f"`{line}` in {path}")
            members.append(Item(found[1], found[2] or "", above, path, []))
            above = []
    return Item(opening.split()[-1], "", head.splitlines(), path, members)
