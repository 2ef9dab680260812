#!/bin/sh
# Measures cellgate and its peers side by side. Needs python3, node, rg and git on PATH.
# Arguments name the parts to run; the default is all of them.
set -eu
cd "$(dirname "$0")/.."
for program in python3 node rg git; do
  command -v "$program" >/dev/null || { echo "the benchmarks need $program on PATH" >&2; exit 1; }
done
venv=$PWD/target/bench-venv
if [ ! -x "$venv/bin/ast-grep" ]; then
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet pydantic-monty==1.7.0 ast-grep-cli==0.51.1
fi
PATH=$venv/bin:$PATH exec cargo bench --bench peers -- "$@"
