//! JUnit XML, as pytest, CTest, Jest, Maven and most other runners can write it.

use std::io::BufRead;

use quick_xml::events::{BytesStart, Event};

use super::Collector;
use super::text::{FailingTest, Position, printable};
use crate::toolchains::TestSummary;

/// A `<testcase>` whose end has not come yet.
#[derive(Default)]
struct Case {
    test: FailingTest,
    has_failed: bool,
    is_skipped: bool,
    /// The attribute of its `<failure>`, which the text inside usually repeats.
    summary: String,
    text: String,
    in_failure: bool,
}

/// Reads any number of reports, one after another. Says whether there was one.
pub fn read(reports: impl BufRead, found: &mut Collector) -> quick_xml::Result<bool> {
    let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(reports), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    let (mut case, mut has_suite, mut depth) = (None::<Case>, false, 0_usize);
    loop {
        buffer.clear();
        match (reader.read_event_into(&mut buffer)?, &mut case) {
            (Event::Eof, _) if depth > 0 => return Err(std::io::Error::other("it is cut short").into()),
            (Event::Eof, _) => return Ok(has_suite),
            (Event::Start(tag), case) => {
                depth += 1;
                match (tag.name().as_ref(), case) {
                    (b"testsuite" | b"testsuites", _) => {
                        has_suite = true;
                        found.tests(TestSummary::default());
                    }
                    (b"testcase", case) => *case = Some(Case::of(&tag)),
                    (b"failure" | b"error", Some(case)) => {
                        (case.has_failed, case.in_failure) = (true, true);
                        case.summary = attribute(&tag, "message").unwrap_or_default();
                    }
                    (b"skipped", Some(case)) => case.is_skipped = true,
                    _ => {}
                }
            }
            (Event::End(tag), case) => {
                depth = depth.saturating_sub(1);
                match case.take_if(|_| tag.name().as_ref() == b"testcase") {
                    Some(ended) => ended.finish(found),
                    None => case.iter_mut().for_each(|it| it.in_failure = false),
                }
            }
            (Event::Text(text), Some(case)) if case.in_failure => case.text += &text.decode()?,
            (Event::CData(text), Some(case)) if case.in_failure => case.text += &text.decode()?,
            (Event::GeneralRef(name), Some(case)) if case.in_failure => {
                case.text += &quick_xml::escape::unescape(&format!("&{};", name.decode()?))?;
            }
            _ => {}
        }
    }
}

impl Case {
    fn of(tag: &BytesStart) -> Self {
        let name = attribute(tag, "name").unwrap_or_default();
        let class = attribute(tag, "classname").filter(|it| !it.is_empty() && !name.starts_with(it));
        let mut test = FailingTest::named(&class.map_or_else(|| name.clone(), |class| format!("{class}.{name}")));
        let line = attribute(tag, "line").and_then(|it| it.parse().ok());
        test.place = attribute(tag, "file").map(|file| Position { line, ..Position::file(&file) });
        Self {
            test,
            is_skipped: matches!(attribute(tag, "status").as_deref(), Some("disabled" | "notrun")),
            ..Self::default()
        }
    }

    fn finish(mut self, found: &mut Collector) {
        let none = TestSummary::default();
        if !self.has_failed {
            return found.tests(if self.is_skipped {
                TestSummary { ignored: 1, ..none }
            } else {
                TestSummary { passed: 1, ..none }
            });
        }
        let text = printable(&self.text);
        let of_line = |line: &str| match line.trim_start().strip_prefix("at ") {
            Some(frame) => Position::parse_frame(frame),
            None => Position::parse_prefix(line).map(|(place, _)| place).filter(|it| !it.file.contains(' ')),
        };
        self.test.place = text.lines().filter_map(of_line).find(|it| found.is_inside(it)).or(self.test.place);
        let message = if self.summary.is_empty() { &text } else { self.summary.as_str() };
        self.test.push(message);
        found.tests(TestSummary { failed: 1, ..none });
        found.failure(self.test);
    }
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let value = tag.try_get_attribute(name).ok()??.value;
    Some(printable(&quick_xml::escape::unescape(&String::from_utf8_lossy(&value)).ok()?).into_owned())
}
