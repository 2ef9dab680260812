#!/bin/sh
# Pushes and pulls a cell through a real S3-compatible server: seaweedfs, on the loopback alone.
# Usage: .ci/store.sh BINARY
# Installs seaweedfs from conda-forge if it is missing. Needs python3.
set -eu

cellgate=$(realpath "$1")
work=$(mktemp -d)
server=
trap '[ -z "$server" ] || { kill -KILL "$server"; wait "$server" 2>/dev/null || true; }; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
fail() { echo "store: $1" >&2; exit 1; }
field() { python3 -c "import json, sys; print(json.load(sys.stdin)$1)"; }

if ! command -v weed >/dev/null; then
    micromamba create --quiet --yes --prefix "$work/tools" --channel conda-forge seaweedfs
    PATH=$work/tools/bin:$PATH
fi

read -r master master_grpc volume volume_grpc filer filer_grpc s3 s3_grpc <<PORTS
$(python3 -c 'import socket
free = [socket.create_server(("127.0.0.1", 0)) for _ in range(8)]
print(*(each.getsockname()[1] for each in free))')
PORTS
unset GITHUB_ACTIONS AWS_SESSION_TOKEN AWS_ENDPOINT_URL_S3 http_proxy HTTP_PROXY all_proxy ALL_PROXY
export AWS_ACCESS_KEY_ID=test-key AWS_SECRET_ACCESS_KEY=test-secret AWS_REGION=us-east-1
export AWS_ENDPOINT_URL="http://127.0.0.1:$s3" CELLGATE_STORE=s3://cells/team

cd "$work"
mkdir data runner laptop
cat >identities.json <<JSON
{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
                 "credentials": [{"accessKey": "$AWS_ACCESS_KEY_ID", "secretKey": "$AWS_SECRET_ACCESS_KEY"}]}]}
JSON
weed server -dir=data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
    -master.port="$master" -master.port.grpc="$master_grpc" -master.volumeSizeLimitMB=16 \
    -volume.port="$volume" -volume.port.grpc="$volume_grpc" -volume.max=32 -volume.minFreeSpace=0 \
    -filer -filer.port="$filer" -filer.port.grpc="$filer_grpc" -filer.localSocket="$work/filer.sock" \
    -s3 -s3.port="$s3" -s3.port.grpc="$s3_grpc" -s3.port.iceberg=0 -s3.localSocket="$work/s3.sock" \
    -s3.config=identities.json >server.log 2>&1 &
server=$!

on() { machine=$1; shift; CELLGATE_STATE_DIR="$work/$machine-state" "$cellgate" -C "$work/$machine" "$@"; }

# A folder under /buckets on the filer is a bucket.
tries=0
until python3 -c "import urllib.request as web
web.urlopen(web.Request('http://127.0.0.1:$filer/buckets/cells/', method='POST'), timeout=5)" 2>/dev/null; do
    [ $((tries += 1)) -lt 120 ] || { cat server.log; fail "the filer did not start"; }
    sleep 0.5
done
until on laptop pull --list >/dev/null 2>&1; do
    [ $((tries += 1)) -lt 120 ] || { cat server.log; fail "the S3 server did not start"; }
    sleep 0.5
done

echo before >runner/note.txt
head -c 6000000 /dev/urandom >runner/large.bin
printf '[validators.check]\ncommand = ["grep", "after", "note.txt"]\n' >runner/cellgate.toml
on runner run --isolate --json -e '
    await tools.edit_project_files({changes: [{path: "note.txt", edits: [{old_text: "before", new_text: "after"}]}]});
    await tools.project_validate({action: "check"});' >result.json
cell=$(field '["output"]["cell_id"]' <result.json)
snapshot=$(field '["output"]["snapshot_id"]' <result.json)

(AWS_SECRET_ACCESS_KEY=wrong-secret on runner push) 2>refusal.txt && fail "a wrong secret was accepted"
grep 403 refusal.txt || fail "a wrong secret gave no clear error: $(cat refusal.txt)"
on runner push --store s3://cells/team
[ "$(on runner push --json | field '["cells"][0]["objects"]')" = 0 ] || fail "a second push sent something again"
mv runner as-pushed
rm -rf runner-state

on laptop pull 0000000000000000 && fail "a cell that was never pushed was pulled"
on laptop pull --list | grep "$cell"
on laptop pull "$cell"
on laptop show "$cell" | grep -q '^+after' || fail "the pulled cell has no diff"
on laptop replay "$cell"
on laptop restore "$snapshot" restored
diff -r as-pushed restored
echo "store: ok"
