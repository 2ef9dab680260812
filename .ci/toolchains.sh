#!/bin/sh
# Installs the Python, Node and Go tools that the validators' tests drive, into the folder $1.
# To run those tests, put $1/bin first on PATH and run `cargo test -- --include-ignored`.
# Needs python3 and npm. Go comes from PATH, or else from conda-forge or Debian.
set -eu

mkdir -p "$1"
tools=$(cd "$1" && pwd)

if [ ! -x "$tools/bin/ruff" ]; then
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check pytest ruff
fi

if [ ! -x "$tools/bin/prettier" ]; then
    npm install --silent --global --prefix "$tools" typescript prettier
fi

if [ ! -x "$tools/bin/go" ] && ! command -v go >/dev/null; then
    if command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$tools/go" --channel conda-forge go-nocgo
        ln -sf "$tools/go/bin/go" "$tools/go/bin/gofmt" "$tools/bin/"
    else
        apt-get update -qq && apt-get install -qq --yes golang-go
    fi
fi
