//! The lines in which a runner says that a whole package, suite or target has failed, whether or not it names a test.

use super::{Collector, Parser};
use crate::toolchains::ALL;

#[derive(Default)]
pub struct Alarms;

impl Parser for Alarms {
    fn line(&mut self, line: &str, found: &mut Collector) {
        let mut signs = ALL.iter().flat_map(|it| it.output.signs_of_stopping);
        if signs.any(|(start, end)| line.starts_with(start) && line.contains(end)) {
            found.stopped_early();
        }
        let line = line.trim_start_matches(' ');
        let mut signs = ALL.iter().flat_map(|it| it.output.signs_of_failure);
        if signs.any(|(start, end)| line.starts_with(start) && line.contains(end)) {
            found.alarm(&without_numbers(line));
        }
    }
}

/// Durations, counts and line numbers differ from run to run.
fn without_numbers(line: &str) -> String {
    let words = line.split([' ', '\t', '(', ':']).filter(|word| word.starts_with(|it: char| !it.is_ascii_digit()));
    words.collect::<Vec<_>>().join(" ")
}
