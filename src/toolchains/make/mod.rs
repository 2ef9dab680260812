//! make: a Makefile's own targets.

mod output;
mod steps;

use super::output::parser;
use super::toolchain::{Dialect, Installation, Marks, Needs, Toolchain};

pub static TOOLCHAIN: Toolchain = Toolchain {
    name: "make",
    title: "make",
    marks: Marks { last_resorts: &steps::MAKEFILES, ..Marks::NONE },
    works_without_manifest: false,
    programs: &[],
    lint: &["make", "lint"],
    version: |_| ["make", "--version"],
    probes: &[],
    needs: Needs { builders_by_time: "make gmake ninja meson cmake", ..Needs::NONE },
    installation: Installation::default,
    package_managers: &[],
    installer: None,
    steps: steps::steps,
    formatter: |_, _| Ok(None),
    output: Dialect {
        parsers: |_| vec![parser::<output::Make>()],
        uses_stderr: false,
        signs_of_nothing: &[],
        signs_of_failure: &[("make", ": *** "), ("gmake", ": *** ")],
        signs_of_stopping: &[],
        test_result: |_| None,
        message: |_, _| None,
    },
};
