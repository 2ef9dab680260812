//! CMake and CTest.

mod output;
mod steps;

use super::output::parser;
use super::toolchain::{Dialect, Installation, Marks, Needs, Toolchain};

/// In a build folder, the file that holds its options.
pub const CACHE: &str = "CMakeCache.txt";

pub static TOOLCHAIN: Toolchain = Toolchain {
    name: "cmake",
    title: "CMake",
    marks: Marks { last_resorts: &[steps::LISTS], ..Marks::NONE },
    works_without_manifest: false,
    programs: &["cmake", "ctest"],
    lint: &["run-clang-tidy", "-p", "build"],
    version: |_| ["cmake", "--version"],
    probes: &[],
    needs: Needs {
        variables: "CTEST_* VCPKG_ROOT",
        path_variables: "CMAKE_PREFIX_PATH VCPKG_ROOT",
        linked_programs: "cmake ctest",
        ..Needs::NONE
    },
    installation: Installation::default,
    package_managers: &[],
    installer: None,
    steps: steps::steps,
    formatter: |_, _| Ok(None),
    output: Dialect {
        parsers: |_| vec![parser::<output::Configuring>(), parser::<output::Ctest>()],
        uses_stderr: true,
        signs_of_nothing: &[],
        signs_of_failure: &[("FAILED: ", ""), ("ninja: error: ", "")],
        signs_of_stopping: &[],
        test_result: |_| None,
        message: |_, _| None,
    },
};
