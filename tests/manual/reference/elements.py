"""The elements outside the view, as the language server describes them."""

from collections.abc import Iterator

from harness.scratch import Scratch

from reference.editor import Editor
from reference.markdown import code, link, listed, table

SOURCE = "what `nexus lsp` tells an editor, whose texts are in `runtime/nxml/src/vocabulary/elements.rs`"
# These hold code or components.
WITHOUT_ELEMENTS = ["Handler", "Script", "Test", "View"]


def page(user: Scratch) -> Iterator[str]:
    editor = Editor(user)
    places = list(walk(editor, ["NexusPanel"]))
    first_places = {path[-1]: next(own for own in places if own[-1] == path[-1]) for path in places}

    yield "# Elements"
    yield "These are the elements of a panel's file. Those inside its `View` are the [components](components.md)."
    yield ", ".join(link(code(name)) for name in first_places)
    for name, path in first_places.items():
        yield f"## {code(name)}"
        yield editor.purpose(path)
        parents = dict.fromkeys(link(code(own[-2])) for own in places[1:] if own[-1] == name)
        children = dict.fromkeys(link(code(own[-1])) for own in places[1:] if own[-2] == name)
        relations = {"It stands in": (parents, "or"), "It can hold": (children, "and")}
        yield " ".join(f"{start} {listed(names, word)}." for start, (names, word) in relations.items() if names)
        if attributes := editor.attributes(path):
            yield table(["Attribute", "Meaning", "Values"], [attribute.row() for attribute in attributes])


def walk(editor: Editor, path: list[str]) -> Iterator[list[str]]:
    """Every place where an element can stand."""
    yield path
    for child in [] if path[-1] in WITHOUT_ELEMENTS else editor.children(path):
        yield from walk(editor, [*path, child])
