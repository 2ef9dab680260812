//! Searching files in parallel, for lines of the text that a read shows.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};

use super::{Document, Workspace};
use crate::base::{Beside, beside};

/// Most files fit in one read of this size.
const HEAD_BYTES: usize = 64 << 10;
const MAX_THREADS: usize = 12;
const FILES_PER_THREAD: usize = 32;

pub struct Pattern(RegexMatcher);

impl Pattern {
    pub fn new(pattern: &str, literal: bool) -> Result<Self, grep_regex::Error> {
        let mut builder = RegexMatcherBuilder::new();
        builder.fixed_strings(literal).multi_line(true);
        // `$` matches before a CRLF too, and yet a pattern may look for a CR.
        builder.crlf(true).line_terminator(Some(b'\n')).build(pattern).map(Self)
    }
}

/// A line that matched.
pub struct Hit<'a> {
    /// The whole file's text.
    pub text: &'a str,
    /// The line within `text`, with its line end.
    pub range: std::ops::Range<usize>,
    pub line: usize,
    pattern: &'a Pattern,
}

impl Hit<'_> {
    /// Where in the line the first match starts.
    pub fn column_offset(&self) -> usize {
        let found = grep_matcher::Matcher::find(&self.pattern.0, self.text[self.range.clone()].as_bytes());
        found.ok().flatten().map_or(0, |found| found.start())
    }
}

/// Collects what a search wants to know of one file.
pub trait Collector: Clone + Send + Sync {
    /// Takes in a matching line, and says whether it wants more of this file.
    fn hit(&mut self, hit: Hit<'_>) -> bool;
    /// How many results this comes to.
    fn results(&self) -> usize;
}

impl Workspace {
    /// Searches `files` from the first, until at least `enough` results are in. Gives the index of
    /// each file that had results or could not be searched, in order.
    pub fn search<C: Collector>(
        &self,
        files: &[&PathBuf],
        pattern: &Pattern,
        empty: &C,
        enough: usize,
    ) -> Vec<(usize, io::Result<C>)> {
        if enough == 0 {
            return Vec::new();
        }
        let (next, results) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = || {
            // A clone has its own cache, which the threads would otherwise queue for.
            let (pattern, mut buffer, mut found) = (Pattern(pattern.0.clone()), Vec::new(), Vec::new());
            let mut searcher =
                SearcherBuilder::new().binary_detection(BinaryDetection::none()).bom_sniffing(false).build();
            while results.load(Ordering::Relaxed) < enough {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(path) = files.get(index) else { break };
                let searched = self.load(path, &mut buffer).and_then(|length| {
                    let mut collector = empty.clone();
                    search_bytes(&mut searcher, &pattern, &buffer[..length], &mut collector).map(|()| collector)
                });
                match searched {
                    Ok(collector) if collector.results() == 0 => {}
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    searched => {
                        results.fetch_add(searched.as_ref().map_or(0, C::results), Ordering::Relaxed);
                        found.push((index, searched));
                    }
                }
            }
            found
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = files.len().div_ceil(FILES_PER_THREAD).min(cores).min(MAX_THREADS);
        let mut found = std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| beside(scope, work)).collect();
            let mut found = work();
            found.extend(others.into_iter().flat_map(Beside::finish));
            found
        });
        found.sort_unstable_by_key(|(index, _)| *index);
        found
    }

    /// Reads `path` into the start of `buffer` and gives its length.
    fn load(&self, path: &Path, buffer: &mut Vec<u8>) -> io::Result<usize> {
        let (mut file, mut length) = (self.open_file(path)?, 0);
        let limit = usize::try_from(self.limits.file_bytes).unwrap_or(usize::MAX);
        loop {
            let wanted = (length * 2).max(HEAD_BYTES);
            if buffer.len() < wanted {
                buffer.resize(wanted, 0);
            }
            let read = match file.read(&mut buffer[length..wanted])? {
                0 => return Ok(length),
                read => read,
            };
            length += read;
            if length > limit || (length == HEAD_BYTES && file.metadata()?.len() > self.limits.file_bytes) {
                return Err(io::Error::other("it is larger than limits.file_bytes"));
            }
        }
    }
}

fn search_bytes(searcher: &mut Searcher, pattern: &Pattern, bytes: &[u8], into: &mut impl Collector) -> io::Result<()> {
    let Some(document) = Document::decode(bytes) else {
        // Without its NULs, UTF-16 that has no BOM matches too.
        let matches = |bytes: &[u8]| grep_matcher::Matcher::is_match(&pattern.0, bytes).unwrap_or(true);
        if matches(bytes) || matches(&bytes.iter().copied().filter(|byte| *byte != 0).collect::<Vec<_>>()) {
            return Err(io::Error::other("it matches, but has a NUL or is otherwise binary, so no line is shown"));
        }
        return Ok(());
    };
    let text = document.text();
    searcher.search_slice(&pattern.0, text.as_bytes(), Feeder { text: &text, pattern, into })
}

struct Feeder<'a, C> {
    text: &'a str,
    pattern: &'a Pattern,
    into: &'a mut C,
}

impl<C: Collector> Sink for Feeder<'_, C> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let (start, line) = (found.absolute_byte_offset() as usize, found.line_number().unwrap_or(0) as usize);
        Ok(self.into.hit(Hit {
            text: self.text,
            range: start..start + found.bytes().len(),
            line,
            pattern: self.pattern,
        }))
    }
}
