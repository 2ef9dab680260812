//! Node: a package's own scripts, tsc and prettier.

mod bun;
mod install;
mod installed;
pub mod local_packages;
mod manager;
mod runners;
pub(super) mod steps;
mod tap;
mod tsconfig;

use super::output::parser;
use super::toolchain::Installation;
use super::toolchain::{Dialect, Marks, Needs, Toolchain};

pub static TOOLCHAIN: Toolchain = Toolchain {
    name: "node",
    title: "Node",
    marks: Marks {
        manifests: &["package.json"],
        hints: &["tsconfig.json"],
        extensions: &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"],
        may_take_in: |_, read| install::has_members(read),
        ..Marks::NONE
    },
    works_without_manifest: false,
    programs: &["node", "npm", "npx", "pnpm", "yarn", "bun"],
    lint: &["npm", "run", "lint"],
    version: |_| ["node", "--version"],
    probes: &[("node", "--version")],
    needs: Needs {
        variables: "NODE_ENV NODE_OPTIONS NODE_PATH NODE_EXTRA_CA_CERTS NVM_DIR VOLTA_HOME PNPM_HOME COREPACK_HOME",
        fetch_variables: "NPM_CONFIG_* npm_config_* NPM_TOKEN NODE_AUTH_TOKEN YARN_NPM_* YARN_REGISTRY COREPACK_*",
        path_variables: "NVM_DIR VOLTA_HOME PNPM_HOME COREPACK_HOME NODE_PATH NODE_EXTRA_CA_CERTS",
        at_home: ".nvm .yarn .volta .fnm .bun/bin .local/share/pnpm .local/share/fnm .cache/node/corepack .cache/ms-playwright",
        linked_programs: "node npm pnpm yarn bun",
        found_upwards: ".nvmrc",
        pins: ".node-version .nvmrc",
        build_notes: "tsbuildinfo",
        lock_files: "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb .pnp.cjs .pnp.loader.mjs .pnp.data.json",
        package_folders: "node_modules",
        package_groups: "@* .bin",
        package_caches: ".cache .tmp .vite .vite-temp",
        ..Needs::NONE
    },
    installation: Installation::default,
    package_managers: &[],
    installer: Some(install::INSTALLER),
    steps: steps::steps,
    formatter: steps::formatter,
    output: Dialect {
        parsers: |_| vec![parser::<runners::Runners>(), parser::<tap::Tap>(), parser::<bun::Bun>()],
        uses_stderr: true,
        signs_of_nothing: &[("No projects ", " in "), ("None of the ", " has a ")],
        signs_of_failure: &[
            ("not ok ", " - "),
            ("✖ ", "ms)"),
            ("# ", "generated asynchronous activity"),
            ("ℹ ", "generated asynchronous activity"),
            ("Jest: ", " not met"),
            ("ERROR: Coverage for ", ""),
            ("⎯⎯⎯", "⎯ Un"),
        ],
        signs_of_stopping: &[],
        test_result: |line| tap::test_result(line).or_else(|| runners::test_result(line)),
        message: |_, _| None,
    },
};
