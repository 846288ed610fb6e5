# shellcheck shell=bash disable=SC2154 # tests/run sources this file, and sets $root and $work.
# Lints all that is not Rust: JavaScript, TypeScript, Python and shell. Runs every linter, and fails if any of them does.

part_lint() {
  takes_no_arguments "$@"
  need_npm tests
  need_python
  need_program shellcheck

  # Scripts have no extension, so they are known by their first line.
  local script scripts=() status=0
  while IFS= read -r script; do scripts+=("$script"); done < <(
    git grep --untracked -InE '^#(!.*sh$| shellcheck shell=)' | sed -n 's/:1:#.*//p'
  )
  local mypy=(mypy --strict --no-error-summary --cache-dir "$TOOLS/mypy")

  lint tests/node_modules/.bin/eslint --config tests/eslint.config.js --max-warnings 0 .
  lint tests/node_modules/.bin/tsc --project tests/tsconfig.json
  lint tests/node_modules/.bin/tsc --project host/web/assets/tsconfig.json
  lint tests/node_modules/.bin/tsc --project host/authoring/templates/typescript
  lint tests/node_modules/.bin/tsc --project host/node
  lint tests/node_modules/.bin/tsc --project panels/feeds
  lint tests/node_modules/.bin/tsc --project panels/expenses
  lint ruff check --quiet --no-cache --config tests/ruff.toml .
  lint ruff format --quiet --no-cache --config tests/ruff.toml --check .
  lint "${mypy[@]}" host/python/src host/python/hatch_build.py host/package/assemble.py
  MYPYPATH=tests:host/python/src lint "${mypy[@]}" --follow-imports=silent --untyped-calls-exclude=harness tests/bench/*.py
  MYPYPATH=tests:tests/manual lint "${mypy[@]}" --follow-imports=silent --untyped-calls-exclude=harness --package reference
  lint shellcheck "${scripts[@]}"
  return "$status"
}

lint() {
  "$@" || {
    echo "failed: $*" >&2
    status=1
  }
}
