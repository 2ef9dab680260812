#!/bin/sh
# Lints, type-checks and tests the Python and Node clients against BINARY, and tests the GitHub action.
# Needs Python 3.11 and Node 20, or newer.
set -eu

CELLGATE_BINARY=$(realpath "${1:?usage: .ci/sdk.sh BINARY}")
export CELLGATE_BINARY
cd "$(dirname "$0")/.."
venv=$PWD/target/sdk-venv

cd sdk/python
python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check --requirement requirements.txt
"$venv/bin/ruff" check --no-cache .
"$venv/bin/ruff" format --no-cache --check .
"$venv/bin/mypy" --cache-dir "$venv/mypy-cache"
PYTHONPATH=src "$venv/bin/python" -B -m pytest --quiet -p no:cacheprovider
"$venv/bin/python" -B -m pytest --quiet -p no:cacheprovider ../../action

cd ../node
npm ci --ignore-scripts --no-audit --no-fund
npm run --silent build
node_modules/.bin/tsc --project tsconfig.scripts.json
npm run --silent lint
npm test --silent
