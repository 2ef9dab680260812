//! The output of `pnpm --recursive`, in which each line starts with its package's folder and script.

use std::collections::HashMap;

use super::{Collector, Parser};

const MOST_PACKAGES: usize = 1000;

/// Gives each package's lines to parsers of its own.
pub struct Interleaved {
    new_parsers: fn() -> Vec<Box<dyn Parser>>,
    unprefixed: Vec<Box<dyn Parser>>,
    by_prefix: HashMap<String, Vec<Box<dyn Parser>>>,
}

impl Interleaved {
    pub fn new(new_parsers: fn() -> Vec<Box<dyn Parser>>) -> Self {
        Self { new_parsers, unprefixed: new_parsers(), by_prefix: HashMap::new() }
    }
}

impl Parser for Interleaved {
    fn line(&mut self, line: &str, found: &mut Collector) {
        // A script begins with `FOLDER SCRIPT$ COMMAND`.
        let announced = line
            .split_once("$ ")
            .map(|(prefix, _)| prefix)
            .filter(|it| it.split(' ').count() == 2 && !it.contains(": "));
        if let Some(prefix) = announced.filter(|it| it.len() < 500 && self.by_prefix.len() < MOST_PACKAGES) {
            self.by_prefix.entry(prefix.into()).or_insert_with(self.new_parsers);
        }
        let parts = line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, "")));
        match parts.and_then(|(prefix, text)| Some((prefix, text, self.by_prefix.get_mut(prefix)?))) {
            Some((prefix, text, parsers)) => {
                found.within(folder(prefix), |found| parsers.iter_mut().for_each(|it| it.line(text, found)));
            }
            None => self.unprefixed.iter_mut().for_each(|it| it.line(line, found)),
        }
    }

    fn end(&mut self, found: &mut Collector) {
        self.unprefixed.iter_mut().for_each(|it| it.end(found));
        for (prefix, parsers) in &mut self.by_prefix {
            found.within(folder(prefix), |found| parsers.iter_mut().for_each(|it| it.end(found)));
        }
    }
}

/// A long one is cut short, and then says nothing.
fn folder(prefix: &str) -> &str {
    prefix.split(' ').next().filter(|it| !it.starts_with("...")).unwrap_or_default()
}
