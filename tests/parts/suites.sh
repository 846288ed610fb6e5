# shellcheck shell=bash disable=SC2154 # tests/run sources this file, and sets $root and $work.
# The parts that drive the binary from JavaScript and Python, on loopback only, and the benchmarks among them.

part_clients() {
  need_binary
  case $* in
    "")
      run_node clients 1
      run_pytest clients
      ;;
    *.js* | --test*) run_node clients 1 "$@" ;;
    *) run_pytest clients "$@" ;;
  esac
}

part_gateway() {
  need_binary
  # Some of the servers behind the gateway are in Python.
  need_python
  run_node gateway 3 "$@"
}

part_conformance() {
  need_binary
  need_node 22
  need_npm "$root/tests/conformance"
  run_node conformance 2 "$@"
}

part_discovery() {
  need_binary
  need_chromium
  need_python_package
  run_pytest discovery "$@"
}

part_embedding() {
  need_binary
  need_python_package
  export NEXUS_BINARY=$NEXUS
  case $* in
    "")
      run_node embedding 1
      run_pytest embedding
      ;;
    *.js* | --test*) run_node embedding 1 "$@" ;;
    *) run_pytest embedding "$@" ;;
  esac
}

part_authoring() {
  need_binary
  run_node authoring 3 "$@"
}

part_teams() {
  need_binary
  need_postgres
  need_pgbouncer
  need_caddy
  need_program openssl
  run_node teams 3 --experimental-websocket "$@"
}

part_manual() {
  need_binary
  need_postgres
  PATH=$PATH:/usr/sbin
  need_node 20
  need_program curl
  need_program nginx
  need_program openssl
  need_program sqlite3 sqlite
  run_pytest manual "$@"
}

part_browser() {
  need_binary
  need_chromium
  need_firefox
  run_node browser 2 "$@"
}

part_bench() {
  case ${1:-} in
    embedded) cargo bench --profile dist --locked --package nexus-cli --bench embedded -- "${@:2}" ;;
    packages)
      need_binary --dist
      need_python_package
      export NEXUS_BINARY=$NEXUS
      run_python bench embedded.py
      run_node bench 1 embedded.js
      ;;
    gateway | browser | teams)
      need_binary --dist
      "part_$1" bench.js "${@:2}"
      ;;
    host)
      need_binary --dist
      need_node 22
      need_npm "$root/tests"
      run_python bench main.py "${@:2}"
      ;;
    discovery)
      need_binary --dist
      run_python discovery bench.py "${@:2}"
      ;;
    *) misused "name a benchmark" ;;
  esac
}

need_python() {
  need_pip "$root/tests/requirements.txt"
}

# The package is tested as a user gets it: built and installed.
need_python_package() {
  need_python
  need_work_folder
  pip install --quiet --disable-pip-version-check --root-user-action ignore --no-index --no-deps --no-build-isolation \
    --target "$work" "$root/host/python"
  export PYTHONPATH=$work
}

# run_node FOLDER CONCURRENCY ARGS...: runs the test files among ARGS, or else all of the folder's. A script that is no
# test, such as a benchmark, is run alone, with the ARGS that follow it.
run_node() (
  need_npm "$root/tests"
  cd "$root/tests/$1" || exit
  local concurrency=$2 options=() files=()
  shift 2
  while (($#)); do
    case $1 in
      *.test.js) files+=("$1") ;;
      *.js) exec node ${options[@]+"${options[@]}"} "$@" ;;
      *) options+=("$1") ;;
    esac
    shift
  done
  ((${#files[@]})) || files=(./*.test.js)
  # Node takes an option that follows a file for another file.
  node --test --test-reporter=spec --test-concurrency="$concurrency" ${options[@]+"${options[@]}"} "${files[@]}"
)

# run_python FOLDER ARGS...
run_python() (
  need_python
  cd "$root/tests/$1" || exit
  PYTHONPATH=$root/tests${PYTHONPATH:+:$PYTHONPATH} python -B "${@:2}"
)

# run_pytest FOLDER ARGS...: it prints the reason for each test that it skips.
run_pytest() {
  run_python "$1" -m pytest --quiet -rfEs -p no:cacheprovider -p no:langsmith_plugin -p harness.fixtures "${@:2}"
}
