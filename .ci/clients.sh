#!/bin/sh
# Drives BINARY with the official MCP clients and servers. Needs Node 20 and Python 3.11, or newer.
set -eu

binary=${1:?usage: .ci/clients.sh BINARY}
CELLGATE=$(cd "$(dirname "$binary")" && pwd)/$(basename "$binary")
export CELLGATE
cd "$(dirname "$0")/../tests/clients"
venv=${CARGO_TARGET_DIR:-../../target}/clients-venv

npm ci --ignore-scripts --no-audit --no-fund
python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check --requirement requirements.txt

"$venv/bin/ruff" check --no-cache .
"$venv/bin/ruff" format --no-cache --check .
node --test sdk.test.js servers.test.js
"$venv/bin/python" -B -m unittest test_sdk
