use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn anchored(anchor: &str, action: Action, new_text: &str, pick: Pick) -> Edit {
    let selector = Selector { scope: None, pick };
    Edit::Anchored { anchor: anchor.into(), action, new_text: new_text.into(), selector }
}

fn replace(old: &str, new: &str) -> Edit {
    anchored(old, Action::Replace, new, Pick::Only)
}

fn lines(first: usize, last: usize, new_text: &str) -> Edit {
    Edit::Lines { lines: LineRange { first, last }, new_text: new_text.into() }
}

#[track_caller]
fn check(before: &[u8], edits: &[Edit], expected: Result<&[u8], Reason>) {
    let after = apply(before, edits, true, 100);
    assert_eq!(after.as_deref().map_err(|refusal| refusal.reason), expected);
}

#[test]
fn bytes_outside_an_edit_never_change() {
    check(b"a\r\nb\r\nc\r\n", &[replace("a\nb", "a\nx\nb")], Ok(b"a\r\nx\r\nb\r\nc\r\n"));
    check(b"a\r\nb\r\n", &[replace("a\r\nb", "x\r\ny")], Ok(b"x\r\ny\r\n"));
    check(b"a\r\nb\r\n", &[replace("\nb", "")], Ok(b"a\r\n"));
    check(b"a\r\nb\nc", &[replace("c", "d\ne")], Ok(b"a\r\nb\nd\ne"));
    check(b"a\r\nb\nc", &[replace("a\nb", "x\ny")], Ok(b"x\r\ny\nc"));
    check(b"a\r\nb\nc", &[replace("a\r\n", "a\n")], Ok(b"a\nb\nc"));
    check(b"a\nb\n", &[replace("a\r\nb", "")], Err(Reason::MatchNotFound));
    check(b"\xef\xbb\xbfa\n", &[anchored("a", Action::InsertBefore, "b", Pick::Only)], Ok(b"\xef\xbb\xbfba\n"));
    check(b"caf\xe9\nold\n", &[replace("old", "né")], Ok(b"caf\xe9\nn\xc3\xa9\n"));
    check(b"caf\xe9\n", &[replace("caf\u{fffd}", "")], Err(Reason::MatchNotFound));
    check(b"\xfe\xff\0a\0\r\0\n", &[replace("a", "\n")], Ok(b"\xfe\xff\0\r\0\n\0\r\0\n"));
    check(b"a\0", &[replace("a", "b")], Err(Reason::InvalidEdit));
}

#[test]
fn a_range_is_whole_lines() {
    check(b"a\nb\nc", &[lines(2, 2, "x")], Ok(b"a\nx\nc"));
    check(b"a\r\nb\nc", &[lines(1, 1, "x"), lines(3, 3, "y")], Ok(b"x\r\nb\ny"));
    check(b"a\nb\nc\n", &[lines(1, 2, "")], Ok(b"c\n"));
    for (first, last) in [(0, 1), (2, 1), (1, 3), (1, usize::MAX)] {
        check(b"a\nb\n", &[lines(first, last, "x")], Err(Reason::InvalidEdit));
    }
}

#[test]
fn nothing_is_guessed() {
    check(b"aaa", &[replace("aa", "b")], Err(Reason::MultipleMatches));
    check(b"a", &[replace("", "b")], Err(Reason::InvalidEdit));
    check(b"abc", &[replace("ab", ""), replace("bc", "")], Err(Reason::OverlappingEdits));
    check(b"aaaa", &[anchored("a", Action::Replace, &"x".repeat(30), Pick::All(4))], Err(Reason::BatchTooLarge));
    let refusal = apply(b"a\nb\na\nb\n", &[replace("a\nb", "")], true, 100).unwrap_err();
    let places: Vec<_> = refusal.details.candidates.iter().map(|it| (it.start_line, it.end_line)).collect();
    assert_eq!((refusal.details.match_count, places), (Some(2), vec![(1, 2), (3, 4)]));
}

#[test]
fn only_text_that_occurs_once_needs_no_revision() {
    let second = anchored("a", Action::Replace, "", Pick::Occurrence(2));
    for edit in [lines(1, 1, ""), second, anchored("a", Action::Replace, "", Pick::All(2))] {
        assert_eq!(apply(b"aba", &[edit], false, 100).unwrap_err().reason, Reason::MissingReadRevision);
    }
    assert_eq!(apply(b"aba", &[anchored("b", Action::Replace, "", Pick::All(1))], false, 100).unwrap(), b"aa");
}

#[test]
fn a_near_miss_names_the_lines_and_the_difference() {
    let file = "start\n\tcall(1)\nsay(“hi”)\nlet total = price * count; \nfinish\n  deep\nend";
    for (sought, range, difference) in [
        ("    call(1)", (2, 2), "tabs"),
        ("say(\"hi\")", (3, 3), "curly quotes"),
        ("count;\nfinish", (4, 5), "trailing whitespace"),
        ("finish\n    deep", (5, 6), "indentation"),
        ("finish\ndeep", (5, 6), "indentation"),
        ("FINISH", (5, 5), "case"),
        ("start\r\n", (1, 1), "line ends"),
        ("end\n", (7, 7), "no final newline"),
        ("let total = prise * count;", (4, 4), "the text differs"),
        ("start\n\tcall(2)\n", (1, 2), "line 2 has \"\\tcall(1)\""),
    ] {
        let refusal = apply(file.as_bytes(), &[replace(sought, "")], true, 100).unwrap_err();
        let nearest = &refusal.details.candidates[0];
        assert_eq!((nearest.start_line, nearest.end_line), range, "{sought:?}");
        assert!(refusal.message.contains(difference), "{sought:?}: {refusal}");
    }
    assert_eq!(apply(file.as_bytes(), &[replace("zzz qqq", "")], true, 100).unwrap_err().details.candidates, []);
}

/// What `edits` make of `text`, worked out naively: each byte of it is kept or claimed by an edit.
fn model(text: &str, edits: &[Edit]) -> Result<String, Reason> {
    let all_lines: Vec<_> = text.split_inclusive('\n').collect();
    let start_of = |line: usize| all_lines.iter().take(line - 1).map(|it| it.len()).sum::<usize>();
    let mut splices = Vec::new();
    for edit in edits {
        match edit {
            Edit::Append { new_text } => splices.push((text.len(), Action::InsertBefore, text.len(), new_text.clone())),
            Edit::Lines { lines: LineRange { first, last }, new_text } => {
                let last_line = all_lines.get(last - 1).ok_or(Reason::InvalidEdit)?;
                let unended = last_line.ends_with('\n') && !new_text.is_empty() && !new_text.ends_with('\n');
                let new_text = format!("{new_text}{}", if unended { "\n" } else { "" });
                splices.push((start_of(*first), Action::Replace, start_of(last + 1), new_text));
            }
            Edit::Anchored { anchor, action, new_text, selector } => {
                let (from, to) = match selector.scope {
                    Some(scope) if scope.first > all_lines.len() => return Err(Reason::InvalidEdit),
                    Some(scope) => (start_of(scope.first), start_of(scope.last + 1)),
                    None => (0, text.len()),
                };
                let found: Vec<_> = text[from..to].match_indices(anchor).map(|(at, _)| from + at).collect();
                let picked = match selector.pick {
                    Pick::All(count) if count == found.len() => &found[..],
                    Pick::All(_) => return Err(Reason::MatchCountMismatch),
                    _ if found.is_empty() => return Err(Reason::MatchNotFound),
                    Pick::Only if text[from..to].find(anchor) == text[from..to].rfind(anchor) => &found[..],
                    Pick::Only => return Err(Reason::MultipleMatches),
                    Pick::Occurrence(number) => found.get(number - 1..number).ok_or(Reason::OccurrenceOutOfRange)?,
                };
                for at in picked {
                    let start = at + if *action == Action::InsertAfter { anchor.len() } else { 0 };
                    let end = at + if *action == Action::InsertBefore { 0 } else { anchor.len() };
                    splices.push((start, *action, end, new_text.clone()));
                }
            }
        }
    }
    let overlaps = |later: usize| splices[..later].iter().any(|it| splices[later].0 < it.2 && it.0 < splices[later].2);
    if (0..splices.len()).any(overlaps) {
        return Err(Reason::OverlappingEdits);
    }
    splices.sort_by_key(|splice| (splice.0, splice.1));
    let mut result = text.to_owned();
    splices.iter().rev().for_each(|(start, _, end, new_text)| result.replace_range(start..end, new_text));
    Ok(result)
}

fn text_of(alphabet: &'static [&str], length: Range<usize>) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(alphabet), length).prop_map(|pieces| pieces.concat())
}

fn any_edit(alphabet: &'static [&str]) -> impl Strategy<Value = Edit> {
    let range = || (1..4usize, 0..3usize).prop_map(|(first, more)| LineRange { first, last: first + more });
    let action = prop::sample::select(&[Action::Replace, Action::InsertBefore, Action::InsertAfter][..]);
    let pick = prop_oneof![Just(Pick::Only), (1..3usize).prop_map(Pick::Occurrence), (1..4usize).prop_map(Pick::All)];
    let parts = (text_of(alphabet, 1..3), action, text_of(alphabet, 0..4), prop::option::weighted(0.3, range()), pick);
    prop_oneof![
        1 => (range(), text_of(alphabet, 0..4)).prop_map(|(lines, new_text)| Edit::Lines { lines, new_text }),
        1 => text_of(alphabet, 1..4).prop_map(|new_text| Edit::Append { new_text }),
        4 => parts.prop_map(|(anchor, action, new_text, scope, pick)| {
            Edit::Anchored { anchor, action, new_text, selector: Selector { scope, pick } }
        }),
    ]
}

/// A way to save text as bytes.
type Saving<'a> = &'a dyn Fn(&str) -> Vec<u8>;

const PLAIN: &[&str] = &["a", "b", "é", "😀", "\n"];
const AWKWARD: &[&str] = &["a", " ", "’", "\r", "\n", "\r\n", "\u{feff}"];

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn edits_agree_with_a_string_model_in_every_encoding(
        text in text_of(PLAIN, 0..16),
        edits in prop::collection::vec(any_edit(PLAIN), 1..4),
    ) {
        let crlf = |it: &str| if text.contains('\n') { it.replace('\n', "\r\n") } else { it.to_owned() };
        let utf16 = |it: &str| format!("\u{feff}{}", crlf(it)).encode_utf16().flat_map(u16::to_le_bytes).collect();
        let savings: [Saving; 4] =
            [&|it| it.into(), &|it| crlf(it).into(), &|it| format!("\u{feff}{it}").into(), &utf16];
        for save in savings {
            let edited = apply(&save(&text), &edits, true, 1000).map_err(|refusal| refusal.reason);
            prop_assert_eq!(edited, model(&text, &edits).map(|it| save(&it)));
        }
    }

    #[test]
    fn an_insertion_keeps_every_byte_however_lines_end(text in text_of(AWKWARD, 0..12), edit in any_edit(AWKWARD)) {
        let before = [b"\xe9", text.as_bytes()].concat();
        let inserts = matches!(edit, Edit::Anchored { action: Action::InsertBefore | Action::InsertAfter, .. });
        if let Ok(after) = apply(&before, &[edit], true, 1000) && inserts {
            let mut rest = after.iter();
            prop_assert!(before.iter().all(|byte| rest.any(|it| it == byte)));
        }
    }
}
