//! trybuild, whose one test fails far from the file that is to blame. It names that file on stderr.

use crate::toolchains::output::text::{FailingTest, Position};
use crate::toolchains::output::{Collector, Parser};

#[derive(Default)]
pub struct Trybuild(Option<FailingTest>);

impl Parser for Trybuild {
    fn line(&mut self, line: &str, found: &mut Collector) {
        if ["test ", "note: If the", "error: test failed"].iter().any(|it| line.starts_with(it)) {
            self.end(found);
            self.0 = failed_file(line)
                .map(|file| FailingTest { place: Some(Position::file(file)), ..FailingTest::named(file) });
        } else if let Some(failure) = self.0.as_mut().filter(|_| !line.starts_with('┈')) {
            failure.push(line);
        }
    }

    fn end(&mut self, found: &mut Collector) {
        if let Some(failure) = self.0.take() {
            found.failure(failure);
        }
    }
}

/// Reads `test FILE ... mismatch`, which may have `[should pass]` or the like after the file.
fn failed_file(line: &str) -> Option<&str> {
    let (file, ending) = line.strip_prefix("test ")?.split_once(" ... ")?;
    file.split(" [").next().filter(|it| it.ends_with(".rs") && matches!(ending, "mismatch" | "error"))
}
