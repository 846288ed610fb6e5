"""The codes of the checker's findings, and those of failed calls."""

from collections.abc import Iterator

from harness.scratch import Scratch

from reference.markdown import code, table
from reference.source import item

FINDINGS, ERRORS = "runtime/nxml/src/diagnostic.rs", "runtime/reactor/src/error.rs"
SOURCE = f"the doc comments in `{FINDINGS}` and `{ERRORS}`"


def page(_: Scratch) -> Iterator[str]:
    yield "# Diagnostics and error codes"

    findings = item(FINDINGS, "enum Code")
    yield "## What the checker reports"
    yield findings.doc
    yield table(["Code", "Meaning"], [[code(name), own.doc] for name, own in findings.serialized().items()])

    errors = item(ERRORS, "call_errors!")
    yield "## Why a call fails"
    yield "The result of a failed call has one of these as its `code`. See also the [limits](configuration.md#limits)."
    yield table(["Code", "Meaning"], sorted([code(own.value.strip('"')), own.doc] for own in errors.members))
