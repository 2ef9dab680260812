//! Go: the go command and gofmt.

mod modules;
mod output;
mod steps;

use super::toolchain::{Dialect, Marks, Needs, Toolchain};

pub static TOOLCHAIN: Toolchain = Toolchain {
    name: "go",
    title: "Go",
    marks: Marks {
        manifests: &["go.mod", "go.work"],
        extensions: &["go"],
        may_take_in: |_, read| read("go.work".as_ref()).is_some(),
        ..Marks::NONE
    },
    works_without_manifest: false,
    programs: &["go"],
    lint: &["golangci-lint", "run"],
    version: |_| ["go", "version"],
    probes: &[("go", "version")],
    needs: Needs {
        variables: "GOROOT GOPATH GOMODCACHE GOFLAGS GOOS GOARCH GOAMD64 GOARM GOARM64 GO111MODULE GOEXPERIMENT \
            GOTOOLCHAIN GOWORK GODEBUG GOMAXPROCS GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOINSECURE GOVCS CGO_*",
        network_variables: "GOPROXY",
        path_variables: "GOROOT",
        at_home: "sdk .config/go/env",
        linked_programs: "go",
        found_upwards: "go.work",
        pins: "go.mod",
        lock_files: "go.sum go.work.sum",
        offline_settings: "GOPROXY=off",
        own_caches: "GOCACHE=go-build",
        // As `go clean -testcache` would write it at the end of time. The cache misses what a test's subprocesses read.
        cache_settings: "go-build/testexpire.txt=9000000000000000000",
        ..Needs::NONE
    },
    installation: modules::installation,
    package_managers: &[modules::MODULES],
    installer: None,
    steps: steps::steps,
    formatter: steps::formatter,
    output: Dialect {
        parsers: |module| vec![Box::new(output::GoTest::new(module.map(String::from)))],
        uses_stderr: false,
        signs_of_nothing: &[("go: warning: ", "matched no packages")],
        signs_of_failure: &[("FAIL\t", "")],
        signs_of_stopping: &[("panic: ", "")],
        test_result: output::test_result,
        message: |_, _| None,
    },
};
