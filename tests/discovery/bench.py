"""Times `nexus introspect` on a generated spec of 3 MB, as JSON and as YAML. The aim is 2 s, with a release build.

tests/run bench discovery
"""

import json
import statistics
import tempfile
import time

import yaml
from harness.formats import NOWHERE, body, operation, parameter, spec
from harness.scratch import Scratch

SIZE, RUNS = 3_000_000, 5
PROSE = "Tells what the thing is for, at about the length that a real spec does. "


def document(resources):
    """Each resource has three operations, and a schema that refers to two others, so that they form rings."""

    def ref(number):
        return {"$ref": f"#/components/schemas/Thing{number % resources}"}

    paths, schemas = {}, {}
    for n in range(resources):
        fields = {f"field{m}": {"type": "string", "nullable": True, "description": PROSE} for m in range(12)}
        links = {"owner": ref(n + 1), "parts": {"type": "array", "items": ref(n * 7 + 3)}}
        schemas[f"Thing{n}"] = {"type": "object", "required": ["field0"], "properties": fields | links}
        filters = [parameter(f"filter{m}", description=PROSE) for m in range(6)]
        paths[f"/things{n}/{{id}}"] = {
            "parameters": [parameter("id", "path")],
            "get": operation(f"get{n}", *filters, description=PROSE * 4),
            "put": operation(f"put{n}", requestBody=body(ref(n)), description=PROSE * 4),
            "delete": operation(f"delete{n}", description=PROSE * 4),
        }
    return spec(paths, servers=[{"url": NOWHERE}], components={"schemas": schemas})


def measure(name, dump):
    resources = 100 * SIZE // len(dump(document(100))) + 1
    source, times = dump(document(resources)), []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as folder, Scratch(folder) as user:
            path, start = user.write(f"spec.{name}", source), time.perf_counter()
            staged = user.json("introspect", path)
            times.append(time.perf_counter() - start)
    assert len(staged["capability_files"]) == 3 * resources, staged["warnings"]
    print(
        f"{name}: {len(source) / 1e6:.1f} MB, {3 * resources} operations:",
        f"median {statistics.median(times):.2f} s, {min(times):.2f} to {max(times):.2f} s in {RUNS} runs",
    )


if __name__ == "__main__":
    measure("json", json.dumps)
    measure("yaml", lambda own: yaml.safe_dump(own, sort_keys=False))
