//! Reading a validator's output as it streams. Pure, and bounded whatever the input.

mod alarms;
pub(super) mod collector;
pub(super) mod compilers;
mod formatters;
mod interleaved;
mod junit;
mod roll;
#[cfg(test)]
mod tests;
pub(super) mod text;

use std::borrow::Cow;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::collector::Collector;
pub use self::roll::Roll;
pub use self::text::printable;
use super::toolchain::Message;
use super::{ALL, Toolchain};
use super::{Findings, Tally};

/// What a step's output looks like.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Format {
    /// That of one toolchain's own programs. `module` is the prefix that names of packages have in it.
    Own { toolchain: &'static Toolchain, module: Option<String> },
    /// One badly formatted file a line.
    FileList,
    /// Whatever a script or a configured command runs: every text form that is known.
    Mixed,
}

impl Format {
    pub fn of(toolchain: &'static Toolchain) -> Self {
        Self::Own { toolchain, module: None }
    }

    fn parsers(&self, stream: Stream) -> Vec<Box<dyn Parser>> {
        let own = match self {
            Self::Mixed => return vec![Box::new(interleaved::Interleaved::new(every_parser))],
            Self::Own { toolchain, module } if stream == Stream::Stdout || toolchain.output.uses_stderr => {
                (toolchain.output.parsers)(module.as_deref())
            }
            Self::FileList if stream == Stream::Stdout => vec![parser::<formatters::FileList>()],
            Self::Own { .. } | Self::FileList => Vec::new(),
        };
        let compilers = (stream == Stream::Stderr).then(parser::<compilers::Compilers>);
        compilers.into_iter().chain(own).chain(for_baselines()).collect()
    }
}

fn for_baselines() -> [Box<dyn Parser>; 2] {
    [parser::<alarms::Alarms>(), parser::<roll::RollCall>()]
}

fn every_parser() -> Vec<Box<dyn Parser>> {
    let general = [parser::<compilers::Compilers>(), parser::<formatters::Formatters>()];
    general
        .into_iter()
        .chain(for_baselines())
        .chain(ALL.iter().flat_map(|toolchain| (toolchain.output.parsers)(None)))
        .collect()
}

/// The tests in `reports`, unless it holds no report. `root` and `base` are as for [`Reader::new`].
pub fn read_junit(reports: impl std::io::BufRead, root: &Path, base: &Path) -> quick_xml::Result<Option<Findings>> {
    let mut found = Collector::new(root, base);
    Ok(junit::read(reports, &mut found)?.then(|| found.into_report().findings))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Follows one stream, and passes over the lines that are not its own.
pub trait Parser {
    fn line(&mut self, line: &str, found: &mut Collector);

    fn end(&mut self, _found: &mut Collector) {}
}

pub fn parser<T: Parser + Default + 'static>() -> Box<dyn Parser> {
    Box::<T>::default()
}

/// Reads the output of one step.
pub struct Reader {
    toolchain: Option<&'static Toolchain>,
    parsers: [Vec<Box<dyn Parser>>; 2],
    found: Collector,
}

impl Reader {
    /// `root` is the workspace as the step sees it, and `base` the step's own.
    pub fn new(format: &Format, root: &Path, base: &Path) -> Self {
        Self {
            toolchain: if let Format::Own { toolchain, .. } = format { Some(toolchain) } else { None },
            parsers: [Stream::Stdout, Stream::Stderr].map(|stream| format.parsers(stream)),
            found: Collector::new(root, base),
        }
    }

    /// Takes one line, and gives what a person should see in its place, and on which stream.
    pub fn line<'a>(&mut self, stream: Stream, line: &'a str) -> Option<(Stream, Cow<'a, str>)> {
        if let (Some(toolchain), Stream::Stdout) = (self.toolchain, stream)
            && let Some(message) = (toolchain.output.message)(line, &mut self.found)
        {
            let Message::Rendered(rendered) = message else { return None };
            return Some((Stream::Stderr, text::printable(&rendered).into_owned().into()));
        }
        // A terminal would show only what follows the last carriage return.
        let line = text::printable(line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default());
        if ALL
            .iter()
            .flat_map(|it| it.output.signs_of_nothing)
            .any(|(start, end)| line.starts_with(start) && line.contains(end))
        {
            self.found.nothing_to_check(&line);
        }
        self.parsers[stream as usize].iter_mut().for_each(|parser| parser.line(&line, &mut self.found));
        Some((stream, line))
    }

    pub fn finish(mut self) -> Tally {
        self.parsers.iter_mut().flatten().for_each(|parser| parser.end(&mut self.found));
        self.found.into_report()
    }
}
