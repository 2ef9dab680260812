#!/bin/sh
# Runs an example on a throwaway copy of fixtures/inventory: rename.js, or with `draft` draft.js.
# Further flags go to `cellgate run`.
set -eu
cd "$(dirname "$0")/.."
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R fixtures/inventory/. "$copy"
if [ "${1-}" = draft ]; then
  shift
  cargo run -- run examples/draft.js --mode draft -C "$copy" "$@"
else
  cargo run -- run examples/rename.js -C "$copy" "$@"
fi
