#!/bin/sh
# Type-checks the prelude, and lints all of the repository's JavaScript, the cells in the docs included. Needs Node 20.
set -eu
cd "$(dirname "$0")/.."

npm ci --prefix js-prelude --no-audit --no-fund
js-prelude/node_modules/.bin/tsc --project js-prelude
js-prelude/node_modules/.bin/eslint --config js-prelude/eslint.config.mjs --max-warnings 0 .
