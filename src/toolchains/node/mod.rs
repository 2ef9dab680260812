//! Node: a package's own scripts, tsc and prettier.

mod runners;
mod steps;
mod tap;
mod tsconfig;

use super::output::parser;
use super::toolchain::Installation;
use super::toolchain::{Dialect, Needs, Toolchain};

pub static TOOLCHAIN: Toolchain = Toolchain {
    name: "node",
    title: "Node",
    manifests: &["package.json"],
    hints: &["tsconfig.json"],
    works_without_manifest: false,
    programs: &["node", "npm", "npx", "pnpm", "yarn"],
    lint: &["npm", "run", "lint"],
    version: |_| ["node", "--version"],
    probes: &[("node", "--version")],
    needs: Needs {
        variables: "NODE_ENV NODE_OPTIONS NODE_PATH NODE_EXTRA_CA_CERTS NVM_DIR VOLTA_HOME PNPM_HOME COREPACK_HOME",
        path_variables: "NVM_DIR VOLTA_HOME PNPM_HOME COREPACK_HOME NODE_PATH NODE_EXTRA_CA_CERTS",
        at_home: ".nvm .volta .fnm .bun/bin .local/share/pnpm .local/share/fnm .cache/node/corepack .cache/ms-playwright",
        linked_programs: "node npm",
        found_upwards: ".nvmrc",
        pins: ".node-version .nvmrc",
        lock_files: "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock",
        package_folders: "node_modules",
        ..Needs::NONE
    },
    installation: Installation::default,
    package_managers: &[],
    steps: steps::steps,
    formatter: steps::formatter,
    output: Dialect {
        parsers: |_| vec![parser::<runners::Runners>(), parser::<tap::Tap>()],
        uses_stderr: true,
        message: |_, _| None,
    },
};
