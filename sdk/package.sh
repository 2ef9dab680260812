#!/bin/sh
# Builds the wheel, the npm packages and an archive of the bare binary for this machine's platform.
# Usage: sdk/package.sh FOLDER [MATURIN_FLAG...]. With no flags, it is a release that runs on older systems too.
set -eu
mkdir -p "${1:?usage: sdk/package.sh FOLDER [MATURIN_FLAG...]}"
packages=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python3 -m venv "$work"
PATH=$work/bin:$PATH
install() { pip install --quiet --disable-pip-version-check "$@"; }
install --constraint sdk/python/requirements.txt maturin
if [ $# = 0 ] && [ "$(uname -s)" = Linux ]; then
    # Zig links against glibc 2.17, and maturin refuses a binary that needs a newer one.
    install ziglang==0.14.1
    set -- --release --zig --compatibility manylinux2014
elif [ $# = 0 ]; then
    export MACOSX_DEPLOYMENT_TARGET=11.0
    set -- --release
fi
(cd sdk/python && maturin build "$@" --out "$work/wheel")

# All three hold the same binary.
install --no-index "$work"/wheel/*.whl
cp "$work"/wheel/*.whl "$packages"
npm ci --prefix sdk/node --ignore-scripts --no-audit --no-fund
node sdk/node/pack.js "$work/bin/cellgate" "$packages"
tar -czf "$packages/cellgate-$(node -p 'process.platform + "-" + process.arch').tar.gz" \
    LICENSE-MIT LICENSE-APACHE -C "$work/bin" cellgate
