#!/bin/sh
# Builds what `cargo test` does not: the reference, the fuzz targets, and the crate as it would be published.
set -eu
cd "$(dirname "$0")/.."

RUSTDOCFLAGS="--deny warnings" cargo doc --locked --no-deps

# Prints the path of the crate $1 as the Cargo command after it has built it.
artifact() {
    crate=$1 verb=$2
    shift 2
    cargo "$verb" --target-dir target --message-format json-render-diagnostics "$@" >target/artifacts.json
    grep -o "[^\"]*/lib$crate-[0-9a-f]*\\.rmeta" target/artifacts.json
}

# `cargo fuzz` gives `--cfg fuzzing` to every dependency, and so builds them all again. Only this crate needs it.
cellgate=$(artifact cellgate rustc --locked --lib --profile check -- --cfg fuzzing)
fuzzer=$(artifact libfuzzer_sys check --manifest-path fuzz/Cargo.toml -p libfuzzer-sys)
for target in fuzz/fuzz_targets/*.rs; do
    rustc --edition 2024 --deny warnings --emit metadata --out-dir target/fuzz -L dependency=target/debug/deps \
        --extern cellgate="$cellgate" --extern libfuzzer_sys="$fuzzer" "$target"
done

# Naming the folder lets the package's build reuse the dependencies.
cargo package --locked --allow-dirty --target-dir target
