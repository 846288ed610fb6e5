# shellcheck shell=bash disable=SC2154 # tests/run sources this file, and sets $root and $work.
# Type-checks the command for Windows and macOS, from Linux. It links and runs nothing, so the C in it is not compiled.

part_other_systems() {
  takes_no_arguments "$@"
  local targets=(x86_64-pc-windows-msvc aarch64-apple-darwin)
  need_conda "$TOOLS/other-systems-1.96.0" rust=1.96.0 "${targets[@]/#/rust-std-}"
  export PATH=$TOOLS/other-systems-1.96.0/bin:$PATH CARGO_TARGET_DIR=$TOOLS/other-systems

  # Stands in for their C compilers and archivers, and leaves empty whatever it is asked to write.
  cat >"$TOOLS/no-compiler" <<'END'
#!/usr/bin/env bash
for word; do
  word=${word#-Fo} word=${word#-out:}
  [[ $word != *.o && $word != *.a && $word != *.lib ]] || touch "$word"
done
END
  chmod +x "$TOOLS/no-compiler"
  export TARGET_CC=$TOOLS/no-compiler TARGET_AR=$TOOLS/no-compiler

  cargo clippy --locked --package nexus-cli "${targets[@]/#/--target=}" -- -D warnings
}
