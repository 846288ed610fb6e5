"""What the pages say of their examples, held against the real thing. A claim names its block by some words in it."""

from claims import gateway, operations, overview, packages, panels, views
from claims.support import CLAIMS

__all__ = ["CLAIMS", "gateway", "operations", "overview", "packages", "panels", "views"]
