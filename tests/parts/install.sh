# shellcheck shell=bash disable=SC2154 # tests/run sources this file, and sets $root and $work.
# Installs Nexus as strangers would, from this repository's last commit and from its packages. Then it runs the main job
# with each binary, from another folder and with an empty home and cache, and builds an app on the packaged library.

# The builds are debug ones, which share their dependencies with the tests. With --release they are as users get them.
part_install() {
  [[ $# == 0 || $* == --release ]] || misused "this part takes only --release"
  local profile=(--profile dev) package folder
  (($# == 0)) || profile=(--profile release)
  export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
  need_work_folder
  cd "$work" || exit

  # Cargo takes a git checkout for unchanged, and would reuse whichever build of our crates it finds.
  cargo clean --quiet --workspace --manifest-path "$root/Cargo.toml" "${profile[@]}"
  cargo install --quiet --locked --git "file://$root" nexus-cli --root git "${profile[@]}"
  main_job git

  cargo package --quiet --locked --no-verify --allow-dirty --workspace --exclude nexus-fuzz --manifest-path "$root/Cargo.toml" --target-dir packed
  # The packages stand in for their entries in a registry.
  mkdir .cargo
  echo '[patch.crates-io]' >.cargo/config.toml
  for package in packed/package/*.crate; do
    folder=$(basename "$package" .crate)
    tar -xzf "$package"
    [[ -s $folder/LICENSE && -s $folder/README.md ]]
    [[ $folder == nexus-cli-* ]] || echo "${folder%-*} = { path = '$work/$folder' }" >>.cargo/config.toml
  done
  # They carry no profiles, and without ours every dependency would be built again.
  sed -n '/^\[profile/,$p' "$root/Cargo.toml" >>.cargo/config.toml
  cargo install --quiet --locked --path nexus-cli-* --root packages "${profile[@]}"
  main_job packages

  cargo new --quiet --vcs none app
  cp nexus-[0-9]*/examples/extension.rs app/src/main.rs
  cp "$root/Cargo.lock" app
  cat >>app/Cargo.toml <<END
nexus = "*"
serde = { version = "1", features = ["derive"] }
serde_json = "1"
tokio = { version = "1", features = ["macros", "rt-multi-thread"] }
END
  cargo run --quiet --manifest-path app/Cargo.toml "${profile[@]}"
}

main_job() (
  export PATH=$work/$1/bin:$work/tools:/usr/bin:/bin HOME=$work/$1/user
  unset NEXUS_HOME NEXUS_STORE XDG_DATA_HOME XDG_CACHE_HOME XDG_CONFIG_HOME
  mkdir -p "$HOME/folder"
  cd "$HOME/folder" || exit
  nexus new tally --template counter
  nexus test tally.nxml
  nexus call tally.nxml increment >/dev/null
  nexus serve tally.nxml <<END | grep -q '"value":2'
{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"install","version":"1"}}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"increment","arguments":{}}}
END
  [[ $(ls -A) == tally.nxml ]]
  echo "installed from $1: the main job works"
)
