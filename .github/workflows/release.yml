# Builds the packages for each system, tries them there, and keeps them as the run's artifacts. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install --yes patchelf qemu-user
      - run: host/package/build
      - run: tests/run packages
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: target/packages

  others:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: macos-14, target: aarch64-apple-darwin, binary: nexus }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc, binary: nexus.exe }
    runs-on: ${{ matrix.runner }}
    steps:
      - run: git config --global core.autocrlf false && git config --global core.symlinks true
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install 1.96.0 --profile minimal && rustup default 1.96.0
      - run: cargo build --profile dist --locked --package nexus-cli
      - run: pip install --constraint tests/requirements.txt hatchling && npm ci --ignore-scripts --prefix tests
      - run: python host/package/assemble.py ${{ matrix.target }} target/dist/${{ matrix.binary }} target/packages
      - run: pip install target/packages/*.whl && python tests/packages/embed.py panels/counter.nxml
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/packages
