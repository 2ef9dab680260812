#!/bin/sh
# Names the binary by all that it is built from, so that no cache can give another.
set -eu
cd "$GITHUB_ACTION_PATH"

source=$(find Cargo.toml Cargo.lock src js-prelude/*.js -type f | LC_ALL=C sort | xargs shasum -a 256 | shasum -a 256)
# A binary may need the C library of the system that built it.
key=cellgate-$(uname -s)-$(uname -m)-${ImageOS:-any}-$(echo "$source" | cut -c 1-32)
printf 'key=%s\nroot=%s\n' "$key" "$RUNNER_TEMP/$key" >>"$GITHUB_OUTPUT"
