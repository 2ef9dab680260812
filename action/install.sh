#!/bin/sh
# Builds cellgate into ROOT, unless the cache has put it there, and adds it to the PATH of later steps.
set -eu

# Here, and with these unset, nothing that the project says of Rust applies.
cd "$GITHUB_ACTION_PATH"
unset RUSTUP_TOOLCHAIN RUSTFLAGS CARGO_ENCODED_RUSTFLAGS CARGO_BUILD_RUSTFLAGS CARGO_BUILD_TARGET RUSTC

if ! "$ROOT/bin/cellgate" --version 2>/dev/null; then
    if ! command -v rustup >/dev/null; then
        echo "cellgate is built with Rust, so this runner needs rustup; install that in an earlier step" >&2
        exit 1
    fi
    rust=$(sed -n 's/^rust-version = "\(.*\)"/\1.0/p' Cargo.toml)
    rustup run "$rust" cargo --version 2>/dev/null || rustup toolchain install "$rust" --profile minimal --no-self-update
    rustup run "$rust" cargo install --locked --force --path . --root "$ROOT" --target-dir "$ROOT-build"
    rm -rf "$ROOT-build"
fi
echo "$ROOT/bin" >>"$GITHUB_PATH"
