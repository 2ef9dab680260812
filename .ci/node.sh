#!/bin/sh
# Checks that BINARY gives what Node gives: on real libraries, codemods and generated programs. Needs Node 20.
set -eu

binary=${1:?usage: .ci/node.sh BINARY}
CELLGATE=$(cd "$(dirname "$binary")" && pwd)/$(basename "$binary")
export CELLGATE
cd "$(dirname "$0")/../tests/node"

npm ci --ignore-scripts --no-audit --no-fund

node --test judge.test.js faults.test.js builtins.test.js libraries.test.js codemods.test.js
node fuzz.js "$CELLGATE" --seed 1 --count 4600 --seconds 60 --shrinks 1
