//! The parsers against what the real programs printed, in `fixtures/output`.

use std::fmt::Write;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Format, Reader, Stream};
use crate::toolchains::{Severity, Tally};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/output");

fn cargo() -> Format {
    Format::of(&crate::toolchains::rust::TOOLCHAIN)
}

fn go() -> Format {
    Format::Own { toolchain: &crate::toolchains::go::TOOLCHAIN, module: Some("example.com/demo".into()) }
}

/// The report, and all that a person would have been shown.
fn read<'a>(format: &Format, lines: impl IntoIterator<Item = (Stream, &'a str)>) -> (Tally, String) {
    let (mut reader, mut shown) = (Reader::new(format, Path::new("/project"), Path::new("")), String::new());
    for (stream, line) in lines {
        shown.extend(reader.line(stream, line).map(|(_, line)| format!("{line}\n")));
    }
    (reader.finish(), shown)
}

fn read_fixture(name: &str, format: &Format) -> (Tally, String) {
    let text = |stream| std::fs::read_to_string(format!("{FIXTURES}/{name}.{stream}")).unwrap_or_default();
    let (stdout, stderr) = (text("stdout"), text("stderr"));
    read(
        format,
        stdout.lines().map(|line| (Stream::Stdout, line)).chain(stderr.lines().map(|line| (Stream::Stderr, line))),
    )
}

fn describe(report: &Tally) -> String {
    let place = |file: &Option<String>, numbers: &[Option<u32>]| {
        numbers
            .iter()
            .flatten()
            .fold(file.clone().unwrap_or_else(|| "-".into()), |place, number| format!("{place}:{number}"))
    };
    let mut text = String::new();
    for it in &report.findings.diagnostics {
        let code = it.code.as_deref().unwrap_or("-");
        writeln!(text, "{} {} {code}: {}", place(&it.file, &[it.line, it.column]), it.severity, it.message).unwrap();
    }
    for it in &report.findings.failed_test_details {
        writeln!(text, "{} <{}> {}", place(&it.file, &[it.line]), it.name, it.message).unwrap();
    }
    if let Some(it) = report.findings.test_summary {
        writeln!(text, "{} passed, {} failed, {} ignored", it.passed, it.failed, it.ignored).unwrap();
    }
    text
}

#[test]
fn each_capture_gives_the_findings_in_its_expected_file() {
    for (name, format) in [
        ("cargo-check", cargo()),
        ("cargo-test", cargo()),
        ("cargo-fmt", Format::Mixed),
        ("rustc", Format::Mixed),
        ("pytest", Format::of(&crate::toolchains::python::TOOLCHAIN)),
        ("pytest-collect", Format::of(&crate::toolchains::python::TOOLCHAIN)),
        ("pytest-long", Format::Mixed),
        ("pytest-nested", Format::Mixed),
        ("ruff-check", Format::Mixed),
        ("ruff-format", Format::Mixed),
        ("go-test", go()),
        ("go-test-quiet", Format::Mixed),
        ("go-vet", go()),
        ("gofmt", Format::FileList),
        ("node-tap", Format::Mixed),
        ("node-spec", Format::Mixed),
        ("jest", Format::Mixed),
        ("vitest", Format::Mixed),
        ("vitest-shared", Format::Mixed),
        ("cargo-caught", cargo()),
        ("mocha", Format::Mixed),
        ("tsc", Format::Mixed),
        ("eslint", Format::Mixed),
        ("prettier", Format::Mixed),
        ("cargo-snapshots", cargo()),
        ("nextest", Format::Mixed),
        ("rustc-help", Format::Mixed),
        ("mypy", Format::Mixed),
        ("pyright", Format::Mixed),
        ("flake8", Format::Mixed),
        ("black", Format::Mixed),
        ("bun", Format::Mixed),
        ("pnpm-recursive", Format::Mixed),
        ("ctest", Format::Mixed),
        ("cmake", Format::Mixed),
    ] {
        let (found, path) = (describe(&read_fixture(name, &format).0), format!("{FIXTURES}/{name}.expected"));
        if std::env::var_os("CELLGATE_UPDATE_EXPECTED").is_some() {
            std::fs::write(&path, &found).unwrap();
        }
        assert!(!found.is_empty(), "{name}");
        assert_eq!(found, std::fs::read_to_string(path).unwrap(), "{name}");
    }
}

#[test]
fn people_see_each_compiler_message_once_and_no_json() {
    let (report, shown) = read_fixture("cargo-check", &cargo());
    assert_eq!(shown.matches("error[E0308]: mismatched types\n --> src/lib.rs:6:5").count(), 1);
    assert!(!shown.contains("\"reason\""));
    assert_eq!(report.warnings, 0);
}

#[test]
fn a_flood_of_warnings_pushes_out_no_error() {
    let lines: Vec<_> = (1..=1000).map(|line| format!("a.c:{line}:1: warning: unused")).collect();
    let lines = lines.iter().map(String::as_str).chain(["a.c:7:2: error: the one that matters"]);
    let (report, _) = read(&Format::Mixed, lines.map(|line| (Stream::Stderr, line)));
    assert_eq!(report.findings.diagnostics[0].severity, Severity::Error);
    assert_eq!((report.warnings, report.findings.diagnostics.len(), report.findings.omitted), (1000, 51, Some(950)));
}

#[test]
fn nothing_that_steers_a_terminal_is_shown() {
    let lines = ["\x1b[31mred\x1b[0m\x07", "10%\r100%\r", "\x1b]0;title\x07plain\u{9b}"];
    assert_eq!(read(&Format::Mixed, lines.map(|line| (Stream::Stdout, line))).1, "red\n100%\nplain\n");
}

#[test]
fn paths_are_given_from_the_workspace() {
    for (base, printed, expected) in [
        ("crates/a/../../", "crates/a/src/lib.rs", "crates/a/src/lib.rs"),
        ("tool", "./main.go", "tool/main.go"),
        ("tool", "/work space/b/x.c", "b/x.c"),
        ("", "../other/x.c", "/other/x.c"),
    ] {
        let mut reader = Reader::new(&Format::Mixed, Path::new("/work space"), Path::new(base));
        reader.line(Stream::Stderr, &format!("{printed}:1:2: wrong"));
        assert_eq!(reader.finish().findings.diagnostics[0].file.as_deref(), Some(expected));
    }
}

fn captured_lines() -> Vec<String> {
    let mut paths: Vec<_> = std::fs::read_dir(FIXTURES).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let texts = paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect::<String>();
    texts.lines().map(str::to_owned).collect()
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn shuffled_and_spliced_output_gives_bounded_plain_findings(
        pieces in prop::collection::vec((prop::sample::select(captured_lines()), 0..160usize, "[é:\\[ (\x1b]{0,2}"), 0..150),
    ) {
        let splice = |(line, at, extra): &(String, usize, String)| {
            let (before, after) = line.split_at(line.floor_char_boundary(*at));
            format!("{before}{extra}{after}")
        };
        let lines: Vec<_> = pieces.iter().map(splice).collect();
        for format in [cargo(), Format::Mixed, go()] {
            let (report, shown) = read(&format, lines.iter().map(|line| (Stream::Stdout, line.as_str())));
            prop_assert!(!shown.contains('\x1b') && !describe(&report).contains('\x1b'));
            prop_assert!(report.findings.failed_test_details.len() <= lines.len());
        }
    }
}
