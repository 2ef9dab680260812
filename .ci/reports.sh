#!/bin/sh
# Checks the release workflow and those in docs/ci.md with actionlint, and a cell's page in chromium.
# Usage: .ci/reports.sh BINARY [SCREENSHOT.png]
# Installs what is missing: chromium from Debian, and actionlint from conda-forge.
set -eu

cellgate=$(realpath "$1")
repository=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
screenshot=$(realpath "${2:-$work/page.png}")
trap 'rm -rf "$work"' EXIT
fail() { echo "reports: $1" >&2; exit 1; }

if ! command -v chromium >/dev/null; then
    apt-get update -qq && apt-get install -qq --yes --no-install-recommends chromium fonts-dejavu-core
fi
if ! command -v actionlint >/dev/null; then
    micromamba create --quiet --yes --prefix "$work/tools" --channel conda-forge actionlint
    PATH=$work/tools/bin:$PATH
fi

# As a local action, its inputs and outputs are checked too.
mkdir -p "$work/lint/.github/workflows"
cp "$repository/action.yml" "$work/lint"
(
    cd "$work/lint" && git init -q && cd .github/workflows
    cp "$repository"/.github/workflows/*.yml .
    sed 's|OWNER/cellgate@main|./|' "$repository/docs/ci.md" |
        awk '/^```/ { file = /yaml/ ? "docs-" NR ".yml" : ""; next } file { print > file }'
    grep -q '^jobs:' docs-*.yml || fail "docs/ci.md has no workflow"
    actionlint
)

export CELLGATE_STATE_DIR="$work/state"
unset GITHUB_ACTIONS
cp -R "$repository/fixtures/inventory" "$work/inventory"
cd "$work/inventory"
cat >"$work/cell.js" <<'CELL'
const markup = `"><script>document.body.remove()</script><img src=x onerror="document.body.remove()">`;
const [read] = await Promise.all([
  tools.read_files({ items: [{ path: "src/price.rs" }] }),
  tools.search_project_texts({ queries: [{ pattern: markup, pattern_mode: "literal" }] }),
]);
text(markup);
await tools.edit_project_files({
  changes: [{ path: "src/price.rs", edits: [{ old_text: ".sum()", new_text: `.sum::<u64>() + 1 // ${markup}` }] }],
});
const tests = await tools.cargo_test({});
if (!tests.success) throw new Error(`the tests failed ${markup}`);
CELL
"$cellgate" run "$work/cell.js" >"$work/run.txt" && fail "the cell was meant to fail"
"$cellgate" show last --html "$work/page.html"

# No name resolves, so the page is all that it opens. Its own sandbox cannot start as root.
browse() {
    [ "$(id -u)" != 0 ] || set -- --no-sandbox "$@"
    timeout 120 chromium --headless --disable-gpu --disable-background-networking \
        --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$work/profile" --enable-logging=stderr \
        "$@" "file://$work/page.html" 2>>"$work/browser.log"
}
browse --dump-dom >"$work/dom.html"
browse --screenshot="$screenshot" --window-size=1200,1900 --hide-scrollbars

for part in '<h2>Receipt' '<h2>Diagnostics' '<h2>Diff' '<h2>Calls' '<mark>' '&lt;script&gt;document.body'; do
    grep -qF "$part" "$work/dom.html" || fail "the page lacks $part"
done
! grep -E '<(script|img)' "$work/dom.html" || fail "the cell's text became an element"
! grep 'CONSOLE' "$work/browser.log" || fail "the browser complained about the page"
test -s "$screenshot" || fail "the browser drew nothing"
echo "reports: ok"
