"""Every command and option, from `nexus help`."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.scratch import NEXUS, Scratch

from reference.markdown import code, link, listed, sentence, table
from reference.source import described, expect

SOURCE = "`nexus help`, whose texts are in `host/cli/src/arguments/`"
# An option that so many commands have is explained once.
SHARED_FROM = 8
SHARED_HEADING = "Shared options"

# What is typed, and what it means.
Entry = tuple[str, str]


@dataclass(frozen=True)
class Command:
    name: str
    about: list[str]
    usage: str
    entries: list[Entry]
    is_group: bool


def page(user: Scratch) -> Iterator[str]:
    root, *commands = walk(user)
    leaves = [command for command in commands if not command.is_group]
    counts = Counter(entry for command in leaves for entry in command.entries if entry[0].startswith("-"))
    shared = [entry for entry, count in counts.items() if count >= SHARED_FROM]

    yield "# Commands"
    yield from root.about
    yield table(["Command", "What it does"], [[link(code(own.name)), own.about[0]] for own in leaves])
    yield f"## {SHARED_HEADING}"
    yield f"Every command takes {listed(flag(entry) for entry in shared if entry in root.entries)}."
    yield entries_table(shared)
    for command in commands:
        yield f"{'#' * len(command.name.split())} {code(command.name)}"
        yield from command.about
        if command.is_group:
            continue
        yield f"Usage: {code(command.usage)}"
        if own := [entry for entry in command.entries if entry not in shared]:
            yield entries_table(own)
        if others := [flag(entry) for entry in command.entries if entry in shared and entry not in root.entries]:
            yield f"Of the {link(SHARED_HEADING.lower())}, it takes {listed(others)}."


def flag(entry: Entry) -> str:
    return code(entry[0].split()[0])


def entries_table(entries: list[Entry]) -> str:
    return table(["Argument", "Meaning"], [[code(typed), meaning] for typed, meaning in entries])


def walk(user: Scratch, *words: str) -> Iterator[Command]:
    """A command, and then all that are under it."""
    name = " ".join(["nexus", *words])
    text = user.succeeds("help", *words).replace(f"Usage: {Path(NEXUS).name}", "Usage: nexus")
    about, usage, rest = expect(r"\A(.*?)^Usage: ([^\n]+)\n(.*)", text, f"the help of `{name}`").groups()
    notes = [*described(about.strip(), name).split("\n\n"), *re.findall(r"^(?!\w+:$)\S.*", rest, re.MULTILINE)]
    sections = dict(re.findall(r"^(\w+):\n((?: .*\n|\n)+)", rest, re.MULTILINE))
    entries = [*parse(sections.get("Arguments", ""), name), *parse(sections["Options"], name)]
    yield Command(name, [prose(note) for note in notes], usage, entries, "Commands" in sections)
    for inner, _ in parse(sections.get("Commands", ""), name):
        yield from walk(user, *words, inner)


def parse(section: str, command: str) -> Iterator[Entry]:
    """clap puts a description beside its option, or in the long form below it."""
    for text in re.split(r"^(?= {2,6}\S)", section, flags=re.MULTILINE)[1:]:
        typed, *lines = re.split(r"\s*\n\s*|(?<![: ]) {2,}", text.strip())
        if typed in ["help", "-h, --help"]:
            continue
        lines = [part for line in lines for part in re.split(r" (?=\[(?:default|possible values|env): )", line)]
        described(lines[0] if lines and not lines[0].startswith("[") else None, f"{typed} of `{command}`")
        yield typed, "".join(map(detail, sorted(lines, key=lambda line: line.startswith("- ")))).strip()


def detail(line: str) -> str:
    if note := re.fullmatch(r"\[(default|possible values|env): (.*)\]", line):
        start = {"default": "The default is", "possible values": "It is", "env": "The default is the variable"}[note[1]]
        return f" {start} {listed(map(code, note[2].split(', ')), 'or')}."
    if choice := re.fullmatch(r"- (\S+): +(.*)", line):
        return f"\n\n{code(choice[1])}: {prose(choice[2])}"
    return "" if line == "Possible values:" else f" {prose(line)}"


def prose(text: str) -> str:
    """Help is plain text, so this marks as code the words that plainly are."""
    is_code = r"""`.*?`|(?<!\S)(?:[\w$]+=)?'\S[^']*'|(?<![^\s(])(?:--[\w-]*|[^\s(]*[_*$=]\S*?(?=[.,:)]*(?:\s|$)))"""
    return sentence(re.sub(is_code, lambda found: code(found[0].strip("`")), text))
