# shellcheck shell=bash
# Installs what the tests and the engine's build need, once, outside the checkout. Source it, then call a `need_`.

TOOLS=${NEXUS_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/nexus-dev}
mkdir -p "$TOOLS"

missing() {
  echo "$1" >&2
  exit 1
}

# need_debian COMMAND PACKAGE...
need_debian() {
  command -v "$1" >/dev/null && return
  command -v apt-get >/dev/null || missing "$1 is needed: install it and put it on the PATH"
  local as_root=()
  [[ $EUID == 0 ]] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${@:2}"
}

# need_conda FOLDER PACKAGE...
need_conda() {
  [[ -e $1/.complete ]] && return
  local installer
  installer=$(command -v micromamba || command -v mamba || command -v conda) ||
    missing "micromamba, mamba or conda is needed to install ${*:2} from conda-forge"
  rm -rf "$1"
  "$installer" create --yes --quiet --prefix "$1" --channel conda-forge "${@:2}"
  touch "$1/.complete"
}

# The versions are exact, because the engine's build must give the same bytes everywhere.
need_wasm_toolchain() {
  export WASM_TOOLCHAIN=$TOOLS/wasm-1.96.0 WASM_CC=clang-19 WASM_AR=llvm-ar-19
  need_conda "$WASM_TOOLCHAIN" rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0
  need_debian "$WASM_CC" clang-19
  need_debian "$WASM_AR" llvm-19
}
