//! The result of each test that a runner names, in its order. That order alone tells two tests of one name apart.

use std::collections::HashMap;

use super::{Collector, Parser};
use crate::base::shorten;
use crate::toolchains::ALL;

/// Later tests are left out.
const MOST_RESULTS: usize = 200_000;

/// For each name, whether the first test of that name passed, then the second, and so on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roll {
    results: HashMap<String, Vec<bool>>,
    count: usize,
}

impl Roll {
    pub(super) fn note(&mut self, name: &str, passed: bool) {
        if self.count < MOST_RESULTS {
            self.count += 1;
            self.results.entry(shorten(name, 200)).or_default().push(passed);
        }
    }

    /// The name of a test that fails here and may have passed `before`.
    pub fn broken_since(&self, before: &Self) -> Option<&str> {
        let is_broken = |(name, now): &(&String, &Vec<bool>)| match before.results.get(*name) {
            Some(then) if then.len() == now.len() => then.iter().zip(*now).any(|(then, now)| *then && !now),
            // A test of that name has come or gone, so the order says nothing.
            Some(then) => then.contains(&true) && now.contains(&false),
            None => false,
        };
        self.results.iter().filter(is_broken).map(|it| it.0.as_str()).min()
    }
}

#[derive(Default)]
pub struct RollCall;

impl Parser for RollCall {
    fn line(&mut self, line: &str, found: &mut Collector) {
        if let Some((name, passed)) = ALL.iter().find_map(|it| (it.output.test_result)(line.trim_start())) {
            found.test_result(name, passed);
        }
    }
}
