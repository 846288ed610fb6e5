"""The table of claims, and the steps that several of them take."""

import json
import re

from blocks import panel_around

CLAIMS = {}


def claim(page, words):
    return lambda check: CLAIMS.setdefault((page, words), check)


def serve_example(reader, block):
    reader.write("loans.nxml", panel_around(block))
    return reader.serve("nexus serve loans.nxml")


def with_a_loan(reader, block):
    loans = serve_example(reader, block)
    assert loans.call("lend", book="Emma")["success"]
    return loans


def assert_shows(reader, block, real):
    """The block is the real JSON, but for its times and its address."""
    shown = block.text.replace("127.0.0.1:8080", reader.node)
    shown, real = (json.loads(re.sub(r"\d{4}-[\d-]+T[\d:]+\.\d{3}Z", "", own)) for own in [shown, json.dumps(real)])
    assert shown == real
