//! The hunks of a unified diff, in memory that is in proportion to the text however short its lines are.

use std::ops::Range;
use std::time::Instant;

use memchr::{memchr_iter, memrchr_iter};
use similar::{DiffTag, TextDiff};

const CONTEXT_LINES: usize = 3;
/// Comparing takes tens of bytes for each line. Past this many, all that lies between the first change and the last
/// is shown as replaced.
const MOST_COMPARED_LINES: usize = 1_000_000;

pub fn append(diff: &mut String, old: &str, new: &str, deadline: Instant) {
    let is_too_long = |old: &str, new: &str| count(old) + count(new) > MOST_COMPARED_LINES;
    if !is_too_long(old, new) {
        return append_compared(diff, old, new, 0, deadline);
    }
    let (head, tail) = shared_ends(old.as_bytes(), new.as_bytes());
    let before = &old[memrchr_iter(b'\n', &old.as_bytes()[..head]).nth(CONTEXT_LINES).map_or(0, |end| end + 1)..head];
    let after = &old[old.len() - tail..];
    let after = &after[..memchr_iter(b'\n', after.as_bytes()).nth(CONTEXT_LINES - 1).map_or(tail, |end| end + 1)];
    let skipped = count(&old[..head - before.len()]);
    let [old, new] = [old, new].map(|text| &text[head - before.len()..text.len() - tail + after.len()]);
    if !is_too_long(old, new) {
        return append_compared(diff, old, new, skipped, deadline);
    }
    append_header(diff, [old, new].map(|text| skipped..skipped + count(text)));
    let [removed, added] = [old, new].map(|text| &text[before.len()..text.len() - after.len()]);
    for (mark, text) in [(' ', before), ('-', removed), ('+', added), (' ', after)] {
        append_lines(diff, mark, lines(text));
    }
}

fn append_compared(diff: &mut String, old: &str, new: &str, skipped: usize, deadline: Instant) {
    let [old, new] = [old, new].map(|text| lines(text).collect::<Vec<_>>());
    for hunk in TextDiff::configure().deadline(deadline).diff_slices(&old, &new).grouped_ops(CONTEXT_LINES) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        let sides = [(first.old_range(), last.old_range()), (first.new_range(), last.new_range())];
        append_header(diff, sides.map(|(first, last)| skipped + first.start..skipped + last.end));
        for (tag, in_old, in_new) in hunk.iter().map(|it| it.as_tag_tuple()) {
            append_lines(diff, if tag == DiffTag::Equal { ' ' } else { '-' }, old[in_old].iter().copied());
            append_lines(diff, '+', new[in_new].iter().copied().filter(|_| tag != DiffTag::Equal));
        }
    }
}

/// The lines are counted from 0.
fn append_header(diff: &mut String, sides: [Range<usize>; 2]) {
    let [old, new] = sides.map(|lines| match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.start + 1),
        length => format!("{},{length}", lines.start + 1),
    });
    *diff += &format!("@@ -{old} +{new} @@\n");
}

fn append_lines<'a>(diff: &mut String, mark: char, lines: impl Iterator<Item = &'a str>) {
    for line in lines {
        diff.push(mark);
        diff.push_str(line);
        if !line.ends_with('\n') {
            diff.push_str("\n\\ No newline at end of file\n");
        }
    }
}

/// How many bytes of whole lines the two have in common at their starts, and then at their ends.
fn shared_ends(old: &[u8], new: &[u8]) -> (usize, usize) {
    let head = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let head = memchr::memrchr(b'\n', &old[..head]).map_or(0, |end| end + 1);
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(old, new)| old == new).count();
    (head, memchr::memchr(b'\n', &old[old.len() - tail..]).map_or(0, |end| tail - end - 1))
}

/// Only LF ends a line, as in a read.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n')
}

fn count(text: &str) -> usize {
    memchr_iter(b'\n', text.as_bytes()).count() + usize::from(!text.is_empty() && !text.ends_with('\n'))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn hunks(old: &str, new: &str) -> String {
        let mut diff = String::new();
        append(&mut diff, old, new, Instant::now() + Duration::from_secs(60));
        diff
    }

    #[test]
    fn a_change_in_a_text_of_too_many_lines_keeps_its_place_and_its_context() {
        let many = "\n".repeat(MOST_COMPARED_LINES);
        let diff = hunks(&format!("{many}é\n{many}"), &format!("{many}è\n{many}"));
        assert_eq!(diff, "@@ -999998,7 +999998,7 @@\n \n \n \n-é\n+è\n \n \n \n");
        let diff = hunks(&format!("x\na\n{many}b"), &format!("x\nc\n{many}d"));
        assert!(diff.starts_with("@@ -1,1000003 +1,1000003 @@\n x\n-a\n-\n"), "{diff:.60}");
        assert!(diff.ends_with("+\n+d\n\\ No newline at end of file\n"));
    }
}
