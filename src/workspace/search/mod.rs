//! Searching files in parallel, for lines of the text that a read shows.

mod pattern;

use std::borrow::Cow;
use std::cell::LazyCell;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use grep_matcher::Matcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};

use super::{Document, Lines, Workspace};
use crate::base::{Beside, beside};
pub use pattern::Pattern;

/// Most files fit in one read of this size.
const HEAD_BYTES: usize = 64 << 10;
const MAX_THREADS: usize = 12;
const FILES_PER_THREAD: usize = 32;

/// A line that matched, or the lines of a match that spans several.
pub struct Hit<'a> {
    /// The whole file's text.
    pub text: &'a str,
    /// The lines within `text`, with the last one's end.
    pub range: std::ops::Range<usize>,
    pub line: usize,
    pattern: &'a Pattern,
}

impl Hit<'_> {
    /// Where in the line the first match starts.
    pub fn column_offset(&self) -> usize {
        let found = self.pattern.matcher.find(self.text[self.range.clone()].as_bytes());
        found.ok().flatten().map_or(0, |found| found.start())
    }

    /// Where the pattern may span lines, the last one of this match.
    pub fn end_line(&self) -> Option<usize> {
        let lines = || self.text[self.range.clone()].split_inclusive('\n').count();
        self.pattern.is_multiline.then(|| self.line + lines().max(1) - 1)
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
            let (pattern, mut buffer, mut found) = (pattern.clone(), Vec::new(), Vec::new());
            let mut searcher =
                SearcherBuilder::new().binary_detection(BinaryDetection::none()).bom_sniffing(false).build();
            while results.load(Ordering::Relaxed) < enough {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(path) = files.get(index) else { break };
                let searched = self.load(path, &mut buffer).and_then(|bytes| {
                    let mut collector = empty.clone();
                    search_bytes(&mut searcher, &pattern, bytes, &mut collector).map(|()| collector)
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

    /// Reads `path` into the start of `buffer`, which one search uses for file after file.
    pub fn load<'a>(&self, path: &Path, buffer: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
        let (mut file, mut length) = (self.open_file(path)?, 0);
        let limit = usize::try_from(self.limits.file_bytes).unwrap_or(usize::MAX);
        loop {
            let wanted = (length * 2).max(HEAD_BYTES);
            if buffer.len() < wanted {
                buffer.resize(wanted, 0);
            }
            let read = match file.read(&mut buffer[length..wanted])? {
                0 => return Ok(&buffer[..length]),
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
        let matches = |bytes: &[u8]| pattern.matcher.is_match(bytes).unwrap_or(true);
        if matches(bytes) || matches(&bytes.iter().copied().filter(|byte| *byte != 0).collect::<Vec<_>>()) {
            return Err(io::Error::other("it matches, but has a NUL or is otherwise binary, so no line is shown"));
        }
        return Ok(());
    };
    let text = document.text();
    if pattern.is_multiline {
        // In a file that mixes its line ends, `\n` stands for either, as it does in an edit.
        let text =
            if text.contains("\r\n") && !pattern.spells_cr { Cow::Owned(text.replace("\r\n", "\n")) } else { text };
        return search_across_lines(pattern, &text, into);
    }
    searcher.search_slice(&pattern.matcher, text.as_bytes(), Feeder { text: &text, pattern, into })
}

/// The library's own searcher would join matches on neighbouring lines into one.
fn search_across_lines(pattern: &Pattern, text: &str, into: &mut impl Collector) -> io::Result<()> {
    let (lines, mut reported) = (LazyCell::new(|| Lines::of(text.as_bytes())), (0, 0));
    let report = |found: grep_matcher::Match| {
        let (line, last) = (lines.number_at(found.start()), lines.number_at(found.end().max(found.start() + 1) - 1));
        let is_new = found.start() < text.len() && std::mem::replace(&mut reported, (line, last)) != (line, last);
        !is_new || into.hit(Hit { text, range: lines.span(line, last), line, pattern })
    };
    Ok(pattern.matcher.find_iter(text.as_bytes(), report)?)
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
