# shellcheck shell=bash disable=SC2154 # tests/run sources this file, and sets $root and $work.
# The parts that build the Rust and what it embeds, and test them.

part_rust() {
  cargo_test "$@"
}

part_engine() {
  takes_no_arguments "$@"
  guest-sdk/js-engine/build --check
}

part_bundle() {
  takes_no_arguments "$@"
  host/web/bundle --check
}

# The part `rust` uses the guests that are committed. This one uses them as built from their source.
part_guests() {
  (($#)) || set -- rust_handlers:: built::
  need_work_folder
  guest-sdk/build-guests "$work"
  NEXUS_GUESTS=$work cargo_test --test e2e -- "$@"
}

part_postgres() {
  (($#)) || set -- postgres
  need_work_folder
  trap 'tests/postgres stop "$work" || true; rm -rf "$work"' EXIT
  local url
  url=$(tests/postgres start "$work")
  NEXUS_TEST_POSTGRES=$url cargo_test --test e2e -- --ignored "$@"
}

# Follows docs/guides/rust.md, outside the checkout.
part_rust_template() {
  takes_no_arguments "$@"
  need_binary
  need_wasm_toolchain
  need_work_folder
  cd "$work" || exit
  export NEXUS_HOME=$work/home
  "$NEXUS" new words --template rust
  (cd words && PATH=$WASM_TOOLCHAIN/bin:$PATH cargo build --quiet --release --target wasm32-unknown-unknown --target-dir target)
  "$NEXUS" check --strict words.nxml
  "$NEXUS" fmt --check words.nxml
  "$NEXUS" test words.nxml
}
