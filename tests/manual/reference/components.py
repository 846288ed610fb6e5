"""The components of a view, as the language server describes them, and the examples of the gallery."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from harness.scratch import Scratch

from reference.editor import Attribute, Editor
from reference.markdown import anchor, code, link, listed, table
from reference.source import expect, read

GALLERY = "docs/gallery.nxml"
TEXTS = "runtime/nxml/src/vocabulary/components.rs"
SOURCE = f"`{GALLERY}` and from what `nexus lsp` tells an editor, whose texts are in `{TEXTS}`"
VIEW = ["NexusPanel", "View"]


@dataclass(frozen=True)
class Example:
    title: str
    caption: str
    id: str
    text: str

    @property
    def heading(self) -> str:
        return f"Example: {self.title}"


def page(user: Scratch) -> Iterator[str]:
    editor, gallery = Editor(user), list(examples())
    paths = {code(name): [*VIEW, name] for name in sorted(editor.children(VIEW))}
    props = {heading: editor.attributes(path) for heading, path in paths.items()}
    common = [prop for prop in props["`Text`"] if all(prop in others for others in props.values())]

    yield "# Components"
    yield f"These are all that a view can hold. The {link('gallery')} shows them, and each has its own entry below it."
    yield ", ".join(map(link, paths))

    yield "## Gallery"
    yield (
        "The examples are parts of one panel, [gallery.nxml](../../gallery.nxml), which has the state and the tools "
        "behind them. To try it, run:"
    )
    yield f"```sh\nnexus dev {GALLERY} --memory\n```"
    for example in gallery:
        yield f"### {example.heading}"
        yield f"![{example.caption}](../../images/gallery-{example.id}.png)"
        yield f"```xml\n{example.text}```"

    yield "## Props of every component"
    yield props_table(common)
    yield "## Each component"
    for heading, path in paths.items():
        shown = [own for own in gallery if re.search(rf"<{path[-1]}\b", own.text)]
        yield f"### {heading}"
        yield editor.purpose(path)
        if own_props := [prop for prop in props[heading] if prop not in common]:
            yield props_table(own_props)
        if shown:
            yield f"In the gallery: {listed(f'[{own.title}](#{anchor(own.heading)})' for own in shown)}."
        if path[-1] == "Table":
            yield "### `Column` in a `Table`"
            yield editor.purpose([*path, "Column"])
            yield props_table(editor.attributes([*path, "Column"]))


def props_table(props: list[Attribute]) -> str:
    return table(["Prop", "Meaning", "Values"], [prop.row() for prop in props])


def examples() -> Iterator[Example]:
    """Each part of the gallery is a box with an id, after a comment that has its title and its picture's caption."""
    for part in re.finditer(
        r'^( +)<(Card|Container) id="(\w+)".*?\n(.*?)^\1</\2>', read(GALLERY), re.MULTILINE | re.DOTALL
    ):
        what = f"the comment before the part `{part[3]}` of {GALLERY}"
        title, caption = expect(r"<!-- ([^:\n]+): ([^\n]+) -->\n\Z", part.string[: part.start()], what).groups()
        yield Example(title, caption, part[3], textwrap.dedent(part[4]))
