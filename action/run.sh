#!/bin/sh
# Runs CELL in WORKSPACE with ARGUMENTS, and exits as cellgate does. No input is ever read as shell code.
set -eu

folder=$(mktemp -d "$RUNNER_TEMP/cell.XXXXXX")
echo "folder=$folder" >>"$GITHUB_OUTPUT"

set --
while read -r argument; do
    [ -z "$argument" ] || set -- "$@" "$argument"
done <<LINES
$(printf '%s' "$ARGUMENTS" | tr -d '\r')
LINES

status=0
cellgate run -C "$WORKSPACE" --record "$folder/cell.json" --html "$folder/cell.html" --patch "$folder/cell.patch" \
    --junit "$folder/junit.xml" "$@" -- "$CELL" || status=$?
[ -s "$folder/cell.patch" ] && changed=true || changed=false
echo "changed=$changed" >>"$GITHUB_OUTPUT"
exit "$status"
