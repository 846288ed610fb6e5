# shellcheck shell=bash disable=SC2154 # tests/run sources this file, and sets $root and $work.
# Fuzzes each target, or those named, with libFuzzer. An input that fails is saved in tests/fuzz/inputs/TARGET, where
# `cargo test` runs it from then on.

part_fuzz() {
  [[ ${1:-} =~ ^[0-9]+$ ]] || misused "give the seconds for each target"
  local seconds=$1 build=${CARGO_TARGET_DIR:-$root/target} status=0 target
  shift
  cd tests/fuzz || exit

  # Only our own crates are instrumented, so the dependencies of an ordinary build serve.
  RUSTC_WORKSPACE_WRAPPER=$PWD/instrument cargo build --workspace --all-features --locked --example fuzz

  # The language's cases are small and varied, which makes them good seeds.
  mkdir -p "$build/fuzz/nxml"
  awk -v RS="'''" -v to="$build/fuzz/nxml/case-" '/<NexusPanel/ { printf "%s", $0 > (to NR); close(to NR) }' ../cases/*.toml

  (($#)) || { cd inputs && set -- * && cd ..; }
  for target; do
    mkdir -p "$build/fuzz/$target"
    NEXUS_FUZZ_TARGET=$target "$build/debug/examples/fuzz" -max_total_time="$seconds" -timeout=30 -rss_limit_mb=2048 \
      -max_len=4096 -dict=words.dict -artifact_prefix="inputs/$target/" -report_slow_units=30 \
      "$build/fuzz/$target" "inputs/$target" >"$build/fuzz/$target.log" 2>&1 || status=1
    echo "$target: $(grep -E -m1 -A1 '^Done|panicked|ERROR' "$build/fuzz/$target.log")"
  done
  return "$status"
}
