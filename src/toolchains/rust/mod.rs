//! Rust: Cargo, rustfmt and the standard test harness.

mod cargo;
mod libtest;
mod messages;
mod nextest;
pub(super) mod steps;
mod trybuild;

use super::output::parser;
use super::toolchain::{Dialect, Marks, Needs, Toolchain};

pub static TOOLCHAIN: Toolchain = Toolchain {
    name: "rust",
    title: "Rust",
    marks: Marks {
        manifests: &["Cargo.toml"],
        extensions: &["rs"],
        may_take_in: |folder, read| (cargo::CARGO.root)(folder, read).is_some_and(|it| it.as_os_str().is_empty()),
        ..Marks::NONE
    },
    works_without_manifest: false,
    programs: &["cargo"],
    lint: &["cargo", "clippy", "--all-targets", "--", "-D", "warnings"],
    version: |_| ["rustc", "-V"],
    probes: &[("cargo", "--version"), ("rustc", "--version")],
    needs: Needs {
        variables: "RUSTC RUSTC_* RUSTDOC RUSTFLAGS RUSTDOCFLAGS RUSTFMT RUSTUP_HOME RUSTUP_TOOLCHAIN RUST_BACKTRACE \
            RUST_LIB_BACKTRACE RUST_MIN_STACK RUST_TEST_* CLIPPY_CONF_DIR SQLX_OFFLINE CARGO_HOME CARGO_INCREMENTAL \
            CARGO_BUILD_* CARGO_PROFILE_* CARGO_TARGET_* CARGO_TERM_* CARGO_ENCODED_* CARGO_REGISTRIES_* \
            CARGO_RESOLVER_* CARGO_UNSTABLE_* CARGO_ALIAS_*",
        network_variables: "CARGO_HTTP_* CARGO_NET_*",
        fetch_variables: "CARGO_REGISTRY_* CARGO_REGISTRIES_*",
        path_variables: "CARGO_HTTP_CAINFO RUSTC RUSTC_WRAPPER",
        linked_programs: "cargo",
        found_upwards: "Cargo.toml .cargo/config.toml .cargo/config rust-toolchain rust-toolchain.toml rustfmt.toml \
            .rustfmt.toml clippy.toml .clippy.toml",
        pins: "rust-toolchain rust-toolchain.toml",
        lock_files: "Cargo.lock",
        settings: "RUSTUP_AUTO_INSTALL=0",
        offline_settings: "CARGO_NET_OFFLINE=true",
        ..Needs::NONE
    },
    installation: cargo::installation,
    package_managers: &[cargo::CARGO],
    installer: None,
    steps: steps::steps,
    formatter: steps::formatter,
    output: Dialect {
        parsers: |_| vec![parser::<libtest::Libtest>(), parser::<nextest::Nextest>(), parser::<trybuild::Trybuild>()],
        uses_stderr: true,
        signs_of_nothing: &[],
        signs_of_failure: &[("error: ", "failed, to rerun pass")],
        signs_of_stopping: &[],
        test_result: |line| libtest::test_result(line).or_else(|| nextest::test_result(line)),
        message: messages::read,
    },
};
