//! Exact matching, in which an LF stands for either line end.

use std::ops::Range;

use memchr::{memchr, memmem};

use crate::workspace::refusal::{Reason, WriteRefusal};

/// Bytes that the edits of one file may look at: a few seconds' work, whatever they ask for.
const MAX_WORK: u64 = 16 << 30;
/// Comparing byte by byte is this much slower than scanning.
const COMPARISON_COST: u64 = 16;
const MAX_MATCHES: usize = 1_000_000;

pub struct Finder<'a> {
    body: &'a [u8],
    has_cr: bool,
    work: u64,
    found: usize,
}

impl<'a> Finder<'a> {
    pub fn new(body: &'a [u8]) -> Self {
        Self { body, has_cr: memchr(b'\r', body).is_some(), work: 0, found: 0 }
    }

    /// The matches inside `scope`, each one sought from the end of the last.
    pub fn matches(&mut self, text: &str, scope: Range<usize>) -> Result<Vec<Range<usize>>, WriteRefusal> {
        self.find(text.as_bytes(), scope, usize::MAX)
    }

    /// As [`Finder::matches`], but a lone match that another overlaps counts as two.
    pub fn places(&mut self, text: &str, scope: Range<usize>) -> Result<Vec<Range<usize>>, WriteRefusal> {
        let mut found = self.matches(text, scope.clone())?;
        if let [only] = &found[..] {
            let after_line_end = usize::from(text.starts_with('\n') && self.body[only.start] == b'\r');
            let reach = scope.end.min(only.end + 2 * text.len());
            found.extend(self.find(text.as_bytes(), only.start + 1 + after_line_end..reach, 1)?);
        }
        Ok(found)
    }

    fn find(&mut self, text: &[u8], scope: Range<usize>, limit: usize) -> Result<Vec<Range<usize>>, WriteRefusal> {
        // What comes before the first LF is the same whichever line end follows it.
        let first_line = memchr(b'\n', text).filter(|_| self.has_cr);
        let prefix = memmem::Finder::new(&text[..first_line.map_or(text.len(), |end| end.max(1))]);
        let (body, mut from, mut found) = (&self.body[..scope.end], scope.start, Vec::new());
        self.spend(scope.len() as u64)?;
        while found.len() < limit {
            let Some(mut start) = prefix.find(&body[from..]).map(|offset| from + offset) else { break };
            let mut length = Ok(text.len());
            if first_line.is_some() {
                start -= usize::from(text[0] == b'\n' && body[from..start].ends_with(b"\r"));
                length = matched_length(&body[start..], text);
                self.spend(COMPARISON_COST * (1 + length.unwrap_or_else(|compared| compared)) as u64)?;
            }
            match length {
                Ok(length) => {
                    found.push(start..start + length);
                    self.found += 1;
                    self.spend(0)?;
                    from = start + length;
                }
                Err(_) => from = start + 1,
            }
        }
        Ok(found)
    }

    fn spend(&mut self, work: u64) -> Result<(), WriteRefusal> {
        self.work += work;
        if self.work <= MAX_WORK && self.found <= MAX_MATCHES {
            return Ok(());
        }
        let message = "these edits take too much searching; narrow them with line_scope, or `write` the whole file";
        Err(WriteRefusal::new(Reason::BatchTooLarge, message))
    }
}

/// How many bytes at the start of `body` match `text`, or else how many were compared.
fn matched_length(body: &[u8], text: &[u8]) -> Result<usize, usize> {
    let (mut length, mut previous) = (0, 0);
    for &byte in text {
        length += usize::from(byte == b'\n' && previous != b'\r' && body[length..].starts_with(b"\r\n"));
        if body.get(length) != Some(&byte) {
            return Err(length);
        }
        (length, previous) = (length + 1, byte);
    }
    Ok(length)
}
