//! Reading a validator's output as it streams. Pure, and bounded whatever the input.

mod cargo;
mod collector;
mod compilers;
mod formatters;
mod go;
mod javascript;
mod libtest;
mod pytest;
mod tap;
#[cfg(test)]
mod tests;
mod text;

use std::borrow::Cow;
use std::path::Path;

use serde::{Deserialize, Serialize};

use self::collector::Collector;
pub(super) use self::text::printable;
use super::Report;

/// What a step's output looks like.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    /// Cargo's JSON messages, followed by the test harness's text.
    Cargo,
    Pytest,
    Go {
        module: Option<String>,
    },
    /// One badly formatted file a line.
    FileList,
    /// Whatever a script or a configured command runs: every text form that is known.
    Mixed,
}

impl Format {
    pub(super) const CARGO_FLAG: &str = "--message-format=json";

    fn parsers(&self, stream: Stream) -> Vec<Box<dyn Parser>> {
        match (self, stream) {
            (Self::Cargo, Stream::Stdout) => vec![parser::<libtest::Libtest>()],
            (Self::Cargo, Stream::Stderr) => vec![parser::<compilers::Compilers>(), parser::<libtest::Libtest>()],
            (Self::Pytest, Stream::Stdout) => vec![parser::<pytest::Pytest>()],
            (Self::Go { module }, Stream::Stdout) => vec![Box::new(go::GoTest::new(module.clone()))],
            (Self::FileList, Stream::Stdout) => vec![parser::<formatters::FileList>()],
            (Self::Pytest | Self::Go { .. } | Self::FileList, Stream::Stderr) => vec![parser::<compilers::Compilers>()],
            (Self::Mixed, _) => vec![
                parser::<compilers::Compilers>(),
                parser::<formatters::Formatters>(),
                parser::<libtest::Libtest>(),
                parser::<pytest::Pytest>(),
                parser::<go::GoTest>(),
                parser::<javascript::Runners>(),
                parser::<tap::Tap>(),
            ],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Follows one stream, and passes over the lines that are not its own.
trait Parser {
    fn line(&mut self, line: &str, found: &mut Collector);

    fn end(&mut self, _found: &mut Collector) {}
}

fn parser<T: Parser + Default + 'static>() -> Box<dyn Parser> {
    Box::<T>::default()
}

/// Reads the output of one step.
pub struct Reader {
    has_json: bool,
    parsers: [Vec<Box<dyn Parser>>; 2],
    found: Collector,
}

impl Reader {
    /// `root` is the workspace as the step sees it, and `base` the step's own.
    pub fn new(format: &Format, root: &Path, base: &Path) -> Self {
        Self {
            has_json: *format == Format::Cargo,
            parsers: [Stream::Stdout, Stream::Stderr].map(|stream| format.parsers(stream)),
            found: Collector::new(root, base),
        }
    }

    /// Takes one line, and gives what a person should see in its place, and on which stream.
    pub fn line<'a>(&mut self, stream: Stream, line: &'a str) -> Option<(Stream, Cow<'a, str>)> {
        if self.has_json && stream == Stream::Stdout && cargo::is_message(line) {
            let rendered = cargo::read(line, &mut self.found)?;
            return Some((Stream::Stderr, text::printable(&rendered).into_owned().into()));
        }
        // A terminal would show only what follows the last carriage return.
        let line = text::printable(line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default());
        self.parsers[stream as usize].iter_mut().for_each(|parser| parser.line(&line, &mut self.found));
        Some((stream, line))
    }

    pub fn finish(mut self) -> Report {
        self.parsers.iter_mut().flatten().for_each(|parser| parser.end(&mut self.found));
        self.found.into_report()
    }
}
