#!/bin/sh
# Drives BINARY with the official MCP clients and servers. Needs Python 3.11 or newer, `ip`, and Node 22 or
# newer. With Node 20 it takes a newer one from conda-forge.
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

# The conformance suite needs Node 22, and gets no network but a loopback.
if ! node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)'; then
    [ -x "$venv-node/bin/node" ] || micromamba create --quiet --yes --prefix "$venv-node" --channel conda-forge nodejs=22
    PATH=$(cd "$venv-node/bin" && pwd):$PATH
fi
unshare --map-root-user --net sh -c 'ip link set lo up && node --test conformance.test.js'
