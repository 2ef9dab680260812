#!/bin/sh
# Installs the Python, Node and Go tools that the validators' tests drive, into the folder $1.
# To run those tests, put $1/bin first on PATH and run `cargo test -- --include-ignored`.
# Needs python3 and npm. Go comes from PATH, or else from conda-forge or Debian.
set -eu

mkdir -p "$1"
tools=$(cd "$1" && pwd)

if [ ! -x "$tools/bin/black" ]; then
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check pytest ruff uv mypy flake8 black
fi

if [ ! -x "$tools/bin/yarn" ]; then
    npm install --silent --global --prefix "$tools" typescript prettier pnpm@10 yarn@1
fi

if [ ! -x "$tools/bin/go" ] && ! command -v go >/dev/null; then
    if command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$tools/go" --channel conda-forge go-nocgo
        ln -sf "$tools/go/bin/go" "$tools/go/bin/gofmt" "$tools/bin/"
    else
        apt-get update -qq && apt-get install -qq --yes golang-go
    fi
fi

command -v ctest >/dev/null || { apt-get update -qq && apt-get install -qq --yes cmake make; }
