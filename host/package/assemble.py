"""Puts a binary into a wheel, an npm package and an archive. It needs cargo, hatchling, npm and tests/node_modules."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]


class Platform(NamedTuple):
    wheel: str
    os: str
    cpu: str


PLATFORMS = {
    "x86_64-unknown-linux-gnu": Platform("manylinux_2_28_x86_64", "linux", "x64"),
    "aarch64-unknown-linux-gnu": Platform("manylinux_2_28_aarch64", "linux", "arm64"),
    "aarch64-apple-darwin": Platform("macosx_11_0_arm64", "darwin", "arm64"),
    "x86_64-pc-windows-msvc": Platform("win_amd64", "win32", "x64"),
}


def run(program: str, *arguments: str | Path, folder: Path = ROOT, **variables: str) -> str:
    command = [shutil.which(program) or program, *arguments]
    return subprocess.check_output(command, cwd=folder, env={**os.environ, **variables}, encoding="utf-8")


def notice(target: str) -> str:
    """The licences of all that is compiled in. Most ask to be passed on with a binary."""
    tree = run("cargo", "tree", "--locked", "-p", "nexus-cli", "--target", target, "-e", "normal", "--prefix", "none")
    used = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    crates_by_text = defaultdict(list)
    for crate in json.loads(run("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", target))[
        "packages"
    ]:
        if crate["source"] and (name := f"{crate['name']} v{crate['version']}") in used:
            files = sorted(Path(crate["manifest_path"]).parent.iterdir())
            files = [
                file
                for file in files
                if file.is_file() and file.name.upper().startswith(("LICEN", "COPYING", "NOTICE"))
            ]
            for text in [file.read_text("utf-8", "replace") for file in files] or [str(crate["license"])]:
                crates_by_text[text.strip()].append(name)
    sections = (f"## {', '.join(crates)}\n\n```text\n{text}\n```\n" for text, crates in crates_by_text.items())
    return "\n".join([(ROOT / "runtime/sandbox/engine/NOTICE.md").read_text("utf-8"), "# Rust crates\n", *sections])


def wheel(contents: Path, binary: str, platform: Platform, output: Path) -> str:
    built = run(
        sys.executable,
        *("-m", "hatchling", "build", "--target", "wheel", "--directory", output),
        folder=ROOT / "host/python",
        NEXUS_WHEEL_BINARY=str(contents / binary),
        NEXUS_WHEEL_NOTICE=str(contents / "NOTICE.md"),
        NEXUS_WHEEL_PLATFORM=platform.wheel,
    )
    return built.strip()


def npm_package(contents: Path, binary: str, platform: Platform, output: Path) -> str:
    """Each system's package is whole and has the same name, so that installing its file needs no registry."""
    package = Path(
        shutil.copytree(ROOT / "host/node", contents.with_name("npm"), ignore=shutil.ignore_patterns("node_modules"))
    )
    (package / "bin").mkdir()
    shutil.copy(contents / binary, package / "bin")
    shutil.copy(contents / "NOTICE.md", package)
    manifest = json.loads((package / "package.json").read_text("utf-8")) | {"os": [platform.os], "cpu": [platform.cpu]}
    (package / "package.json").write_text(json.dumps(manifest, indent=2), "utf-8")
    declarations = ("--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--outDir")
    run("node", "tests/node_modules/typescript/bin/tsc", "--project", "host/node", *declarations, package / "src")
    packed = package / run("npm", "pack", "--silent", folder=package).strip()
    return str(shutil.move(packed, output / f"{packed.stem}-{platform.os}-{platform.cpu}.tgz"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=PLATFORMS)
    parser.add_argument("binary", type=Path)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    platform, output = PLATFORMS[options.target], options.output.resolve()
    binary = "nexus.exe" if platform.os == "win32" else "nexus"
    version = json.loads((ROOT / "host/node/package.json").read_text("utf-8"))["version"]
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        contents = Path(work, f"nexus-{version}-{options.target}")
        contents.mkdir()
        Path(shutil.copy(options.binary, contents / binary)).chmod(0o755)
        shutil.copy(ROOT / "LICENSE", contents)
        (contents / "NOTICE.md").write_text(notice(options.target), "utf-8")
        print(
            shutil.make_archive(
                str(output / contents.name), "zip" if platform.os == "win32" else "gztar", work, contents.name
            )
        )
        print(wheel(contents, binary, platform, output))
        print(npm_package(contents, binary, platform, output))


main()
