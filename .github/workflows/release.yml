# Builds the binary, the wheel and the npm packages for each platform, tries them, and keeps them. It publishes nothing.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - name: Install Rust
        run: |
          rust=$(sed -n 's/^rust-version = "\(.*\)"/\1.0/p' Cargo.toml)
          rustup toolchain install "$rust" --profile minimal --no-self-update
          rustup override set "$rust"
      - name: Build
        run: sh sdk/package.sh "$RUNNER_TEMP/packages"
      - name: Try the packages, with no Rust on the PATH
        run: sh .ci/packages.sh "$RUNNER_TEMP/packages"
      - uses: actions/upload-artifact@v4
        with:
          name: cellgate-${{ matrix.platform }}
          path: ${{ runner.temp }}/packages
          if-no-files-found: error
