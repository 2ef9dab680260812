#!/bin/sh
# Runs the command "$@", and fails if a process that it started is still there afterwards. Linux only.
set -eu

folder=$(mktemp -d)
# One test runs as another user.
chmod a+x "$folder"

# A sandbox clears the environment, so a process also counts as the command's by its current folder.
strays() {
    for process in /proc/[0-9]*; do
        if grep -qsF "=$folder" "$process/environ" || readlink "$process/cwd" | grep -qF "$folder/"; then
            echo "${process#/proc/} $(tr '\0' ' ' <"$process/cmdline")"
        fi
    done
}

status=0
TMPDIR=$folder "$@" || status=$?

# A supervisor clears its sandbox away after it has reported, so the last ones get a moment.
for _ in 1 2 3; do
    left=$(strays)
    if [ -z "$left" ]; then
        rm -rf "$folder"
        exit "$status"
    fi
    sleep 1
done
printf 'These processes were left behind:\n%s\n' "$left" >&2
exit 1
