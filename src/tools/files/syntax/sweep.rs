//! Running one query over many files, with a parser for each core.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::changes::Rewrite;
use crate::base::{Beside, beside, sha256_hex};
use crate::project::Context;
use crate::syntax::{Language, Parser, Query, Searched};
use crate::workspace::{Document, revision};

const MAX_PARSERS: usize = 12;
const FILES_PER_PARSER: usize = 8;

pub struct Sweep<'a> {
    pub call: &'a Context,
    pub query: &'a Query,
    /// For each language, text that every match holds.
    pub needles: BTreeMap<Language, String>,
    /// With this many matches, no more are described. A rewrite still goes on to the end.
    pub enough: usize,
}

#[derive(Default)]
pub struct Swept {
    pub searched: Searched,
    pub rewrite: Option<Rewrite>,
    /// What could not be done with the file.
    pub shortfall: Option<String>,
}

impl Sweep<'_> {
    /// Gives the files of which there is anything to say, in order.
    pub fn run<'f>(&self, files: &[(&'f Path, Language)], first: Parser) -> Vec<(&'f Path, Swept)> {
        let (next, total, is_closed) = (AtomicUsize::new(0), AtomicUsize::new(0), || self.call.is_closed());
        let work = |mut parser: Parser| {
            let (mut buffer, mut all) = (Vec::new(), Vec::new());
            loop {
                // Every file that has been counted comes before the next one.
                let wanted = self.enough.saturating_sub(total.load(Ordering::SeqCst));
                if wanted == 0 && !self.query.rewrites() {
                    return all;
                }
                let index = next.fetch_add(1, Ordering::SeqCst);
                let Some(&(path, language)) = files.get(index) else { return all };
                let swept = self.sweep(path, language, wanted, &mut parser, &mut buffer);
                let swept = swept.unwrap_or_else(|cause| Swept { shortfall: Some(cause), ..Swept::default() });
                total.fetch_add(swept.searched.count, Ordering::SeqCst);
                if swept.searched.count > 0 || swept.searched.blind_line.is_some() || swept.shortfall.is_some() {
                    all.push((index, swept));
                }
            }
        };
        let (project, cores) = (&self.call.project, std::thread::available_parallelism().map_or(1, usize::from));
        let parsers = files.len().div_ceil(FILES_PER_PARSER).min(cores).min(MAX_PARSERS);
        let another = || work(Parser::new(&project.executable, project.config.limits, &is_closed));
        let mut all = std::thread::scope(|scope| {
            let others: Vec<_> = (1..parsers).map(|_| beside(scope, another)).collect();
            work(first).into_iter().chain(others.into_iter().flat_map(Beside::finish)).collect::<Vec<_>>()
        });
        all.sort_unstable_by_key(|(index, _)| *index);
        all.into_iter().map(|(index, swept)| (files[index].0, swept)).collect()
    }

    fn sweep(
        &self,
        path: &Path,
        language: Language,
        wanted: usize,
        parser: &mut Parser,
        buffer: &mut Vec<u8>,
    ) -> Result<Swept, String> {
        if self.call.is_closed() {
            return Err("the cell ended first".into());
        }
        let bytes = self.call.workspace().load(path, buffer).map_err(|it| it.to_string())?;
        let document = Document::decode(bytes).ok_or("it has a NUL or is otherwise binary")?;
        let text = document.text();
        if self.needles.get(&language).is_some_and(|it| !text.contains(it)) {
            return Ok(Swept::default());
        }
        let mut searched = parser.search(self.query, language, &text, wanted).map_err(|it| it.to_string())?;
        let Some(new) = searched.rewritten.take() else { return Ok(Swept { searched, ..Swept::default() }) };
        if let Some(flaw) = searched.flaw.take() {
            return Ok(Swept { searched, rewrite: None, shortfall: Some(format!("it is not rewritten, as {flaw}")) });
        }
        let name = path.to_string_lossy();
        let rewrite = Rewrite::between(name.to_string(), revision(&name, &sha256_hex(bytes)), &text, &new);
        let (rewrite, shortfall) = match (rewrite, searched.unrewritten) {
            (Some(_), _) if path.to_str().is_none() => {
                (None, Some("it is not rewritten, as its name is not UTF-8".into()))
            }
            (Some(it), _) if document.is_lossy() && it.has_stand_in() => {
                (None, Some("it is not rewritten, as there are bytes beside a match that are not UTF-8".into()))
            }
            (rewrite, 0) => (rewrite, None),
            (rewrite, left) => (rewrite, Some(format!("{left} matches overlap others, and are not rewritten"))),
        };
        Ok(Swept { searched, rewrite, shortfall })
    }
}
