#!/bin/sh
# Uses the wheel and the npm packages in FOLDER from fresh projects, with no Rust on the PATH.
# sdk/package.sh makes such a folder.
set -eu
packages=$(cd "${1:?usage: .ci/packages.sh FOLDER}" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset CELLGATE_BINARY

python3 -m venv "$work/venv"
"$work/venv/bin/pip" install --quiet --disable-pip-version-check --no-index "$packages"/*.whl
mkdir "$work/program" "$work/tools"
cd "$work/program"
echo '{"type": "module"}' >package.json
npm install --silent --offline --no-audit --no-fund "$packages"/*.tgz

export CELL='await tools.edit_project_files({changes: [{path: "a", edits: [{old_text: "old", new_text: "new"}]}]});
await tools.project_validate({action: "check"});
return (await tools.double({n: 21})).output'
cat >program.py <<'PYTHON'
import os, cellgate

@cellgate.tool(kind="read")
def double(n: int) -> int:
    return 2 * n

with cellgate.Runtime("project", tools=[double]) as runtime:
    done = runtime.run(os.environ["CELL"])
assert (done.verdict, done.result, len(done.receipt)) == ("ok", 42, 2), done
PYTHON
cat >program.js <<'NODE'
import assert from "node:assert/strict";
import { Runtime } from "cellgate";

const runtime = await Runtime.open({ project: "project", tools: [{ name: "double", kind: "read", run: ({ n }) => 2 * n }] });
const done = await runtime.run(process.env.CELL);
await runtime.close();
assert.deepEqual([done.verdict, done.result, done.receipt.length], ["ok", 42, 2]);
NODE

for tool in node grep mkdir rm; do ln -s "$(command -v "$tool")" "$work/tools/"; done
export CELLGATE_STATE_DIR="$work/state"
try() (
    PATH=$1:$work/tools
    mkdir -p project
    echo old >project/a
    echo "validators.check.command = ['grep', 'new', 'a']" >project/cellgate.toml
    "$2" "$3"
    cellgate -C project validate check
)
try "$work/venv/bin" python program.py
try "$PWD/node_modules/.bin" node program.js
echo "packages: ok"
