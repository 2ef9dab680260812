#!/bin/sh
# Runs examples/rename.js on a throwaway copy of fixtures/inventory. Flags go to `cellgate run`.
set -eu
cd "$(dirname "$0")/.."
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R fixtures/inventory/. "$copy"
cargo run -- run examples/rename.js -C "$copy" "$@"
