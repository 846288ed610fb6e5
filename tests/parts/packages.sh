# shellcheck shell=bash disable=SC2154 # tests/run sources this file, and sets $root and $work.
# Installs what host/package/build has made as strangers would: outside the checkout, and with no Rust on the PATH.

part_packages() {
  (($# <= 1)) || misused "this part takes only a folder"
  local packages=${1:-${CARGO_TARGET_DIR:-$root/target}/packages} file
  [[ -d $packages ]] || missing "$packages does not exist: run host/package/build first"
  packages=$(cd "$packages" && pwd)
  need_npm "$root/tests"
  need_python
  # Debian's QEMU 7 keeps a record of each page that is only reserved, and Nexus reserves terabytes.
  need_conda "$TOOLS/qemu" qemu-execve-aarch64
  need_program patchelf
  need_work_folder
  cd "$work" || exit

  mkdir tools
  for file in node npm npx uv uvx; do ln -s "$(realpath "$(command -v "$file")")" tools/"$file"; done
  python -m venv wheel
  export PATH=$work/tools:/usr/bin:/bin
  export NEXUS_HOME=$work/home
  unset NEXUS_BINARY NEXUS_STORE PYTHONPATH
  ! command -v cargo || missing "Rust is in /usr/bin, so this would not show that none is needed"

  wheel/bin/pip install --quiet --disable-pip-version-check "$packages"/*_x86_64.whl
  main_job wheel
  wheel/bin/python "$root/tests/packages/embed.py" wheel/user/folder/tally.nxml
  uvx --quiet --no-cache --python wheel/bin/python --from "$packages"/*_x86_64.whl nexus --version

  mkdir npm
  npm install --prefix npm --offline --no-audit --no-fund --loglevel=error "$packages"/*-linux-x64.tgz
  ln -s node_modules/.bin npm/bin
  main_job npm
  cp "$root/tests/packages/embed.mts" npm/user/folder/tally.nxml npm
  (cd npm && "$root/tests/node_modules/.bin/tsc" --strict --module nodenext --target esnext embed.mts && node embed.mjs)
  npx --yes --offline --cache npx --package "$packages"/*-linux-x64.tgz nexus --version

  wheel/bin/nexus pack npm/tally.nxml
  "$root/tests/node_modules/.bin/mcpb" unpack tally.mcpb bundle
  "$root/tests/node_modules/.bin/mcpb" validate bundle/manifest.json
  ln -s server/linux bundle/bin
  main_job bundle

  on_oldest_glibc x86_64
  on_oldest_glibc aarch64 "$TOOLS/qemu/bin/qemu-execve-aarch64"
}

# on_oldest_glibc ARCHITECTURE [EMULATOR]: runs the archive's binary with the C library that it was linked with, and no other.
on_oldest_glibc() {
  local roots=("$TOOLS/gcc-$1-glibc-"*"/$1-conda-linux-gnu/sysroot") loader
  local libgcc=("$TOOLS/gcc-$1-glibc-"*"/lib/gcc/$1-conda-linux-gnu/"*/)
  mkdir -p "$1/bin"
  tar -xzf "$packages"/*-"$1"-unknown-linux-gnu.tar.gz -C "$1" --strip-components=1
  [[ -s $1/LICENSE && -s $1/NOTICE.md && -z $(patchelf --print-rpath "$1/nexus") ]]
  loader=${roots[0]}/lib64/$(basename "$(patchelf --print-interpreter "$1/nexus")")
  printf '#!/bin/sh\nexec %s %q --inhibit-cache --library-path %q %q "$@"\n' \
    "${2:-}" "$loader" "${roots[0]}/lib64:${libgcc[0]}" "$work/$1/nexus" >"$1/bin/nexus"
  chmod +x "$1/bin/nexus"
  main_job "$1"
}
