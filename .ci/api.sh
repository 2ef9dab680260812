#!/bin/sh
# Fails if the public Rust API has lost a line of a release's listing in fixtures/api. `--print` makes such a listing.
set -eu
cd "$(dirname "$0")/.."

tools=$PWD/target/ci-tools
if [ ! -x "$tools/bin/cargo-public-api" ]; then
    cargo install --quiet --debug --locked --root "$tools" cargo-public-api@0.52.0
fi

# Rustdoc's JSON is unstable. Were Cargo itself to see the variable, it would build every dependency again.
printf '#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc "$@"\n' >"$tools/rustdoc"
chmod +x "$tools/rustdoc"
json=target/api/cellgate.json
rm -f "$json"
RUSTDOC=$tools/rustdoc cargo rustdoc --quiet --locked --lib -- -Z unstable-options --output-format json
mkdir -p target/api
mv target/doc/cellgate.json "$json"

"$tools/bin/cargo-public-api" --rustdoc-json "$json" --omit blanket-impls >target/api/items.txt
python3 .ci/closed_sets.py "$json" >>target/api/items.txt

# A path through private modules is no part of the API, and changes whenever a file moves.
sed -E 's/cellgate::([a-z_]+::)+([A-Z])/cellgate::\2/g' target/api/items.txt | LC_ALL=C sort -u >target/api/now.txt

if [ "${1-}" = --print ]; then
    exec cat target/api/now.txt
fi

for released in fixtures/api/*.txt; do
    test -s "$released"
    lost=$(LC_ALL=C comm -23 "$released" target/api/now.txt)
    if [ -n "$lost" ]; then
        printf 'These lines of %s are not in target/api/now.txt:\n%s\n' "$released" "$lost" >&2
        exit 1
    fi
    echo "all $(wc -l <"$released") lines of $released hold"
done
