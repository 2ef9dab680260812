//! The flag `i`, where the matcher folds case wrongly.
//!
//! It lets the Kelvin sign and the long s stand for `k` and `s` everywhere, so `/[\W_]/i` matches those letters.

use std::collections::HashMap;
use std::sync::LazyLock;

/// The units that are the same letter but for case.
struct Cases {
    /// Each unit that has another case.
    letters: Vec<u16>,
    by_canonical: HashMap<u16, Vec<u16>>,
}

static ASCII: LazyLock<Cases> = LazyLock::new(|| Cases::up_to(0x7f));
static ALL: LazyLock<Cases> = LazyLock::new(|| Cases::up_to(0xffff));

/// The standard's rule without the flag `u`: upper case, unless that is longer or crosses over to ASCII.
fn canonical(unit: u16) -> u16 {
    let upper = char::from_u32(unit.into()).map(char::to_uppercase).filter(|upper| upper.len() == 1);
    let upper = upper.and_then(|mut upper| u16::try_from(upper.next()?).ok());
    upper.filter(|&upper| unit < 0x80 || upper >= 0x80).unwrap_or(unit)
}

impl Cases {
    fn up_to(last: u16) -> Self {
        let mut by_canonical = HashMap::<u16, Vec<u16>>::new();
        for (unit, upper) in (0..=last).map(|unit| (unit, canonical(unit))).filter(|(unit, upper)| unit != upper) {
            by_canonical.entry(upper).or_insert_with(|| vec![upper]).push(unit);
        }
        let mut letters = by_canonical.values().flatten().copied().collect::<Vec<_>>();
        letters.sort_unstable();
        Self { letters, by_canonical }
    }

    fn of(&self, unit: u16) -> &[u16] {
        self.by_canonical.get(&canonical(unit)).map_or(&[], Vec::as_slice)
    }

    /// The letters that `members`, the inside of a class, holds only in another case.
    fn missing_from(&self, members: &[u16]) -> Option<Vec<u16>> {
        let runs = [&text("[")[..], &listed(&[0]), members, &text("]+")].concat();
        let runs = regress::Regex::from_unicode(runs.into_iter().map(u32::from), regress::Flags::default()).ok()?;
        let held: Vec<_> =
            runs.find_from_ucs2(&self.letters, 0).flat_map(|run| &self.letters[run.range]).copied().collect();
        Some(
            held.iter().flat_map(|&unit| self.of(unit)).copied().filter(|it| held.binary_search(it).is_err()).collect(),
        )
    }
}

fn text(ascii: &str) -> Vec<u16> {
    ascii.encode_utf16().collect()
}

/// As ranges, so that a `-` after them joins nothing.
fn listed(units: &[u16]) -> Vec<u16> {
    units.iter().flat_map(|unit| text(&format!("\\u{unit:04x}-\\u{unit:04x}"))).collect()
}

/// The same valid pattern with each case written out, to be compiled without `i`. `None` if it has modifiers.
pub fn spell_out(pattern: &[u16]) -> Option<Vec<u16>> {
    // One byte for each unit, so that the two have the same indexes.
    let ascii: String =
        pattern.iter().map(|&unit| if unit < 0x80 { char::from(unit as u8) } else { '\u{7f}' }).collect();
    let has_only_ascii = !["\u{7f}", r"\u", r"\x", r"\2", r"\3"].iter().any(|sign| ascii.contains(sign));
    let cases: &Cases = if has_only_ascii { &ASCII } else { &ALL };
    let has_names = ascii.split("(?<").skip(1).any(|after| !after.starts_with(['=', '!']));

    let (mut spelt, mut at) = (Vec::new(), 0);
    while at < pattern.len() {
        let rest = &ascii[at..];
        let (length, piece) = read_piece(rest, has_names)?;
        let written = &pattern[at..at + length];
        at += length;
        let letter = match piece {
            Piece::Letter => Some(written[length - 1]),
            Piece::Escaped(unit) => Some(unit),
            _ => None,
        };
        spelt.extend(match (piece, letter.map(|letter| cases.of(letter))) {
            (_, Some(cases @ [_, ..])) => [text("["), listed(cases), text("]")].concat(),
            (Piece::Reference, _) => [&text("(?i:"), written, &text(")")].concat(),
            (Piece::Class, _) => {
                let (open, members) = written[..length - 1].split_at(if rest.starts_with("[^") { 2 } else { 1 });
                [open, &listed(&cases.missing_from(members)?), members, &text("]")].concat()
            }
            (Piece::Backslash, _) => text(r"\\"),
            _ => written.to_vec(),
        });
    }
    Some(spelt)
}

#[derive(Clone, Copy)]
enum Piece {
    /// The last unit stands for itself.
    Letter,
    Escaped(u16),
    /// One that escapes nothing.
    Backslash,
    Class,
    Reference,
    Other,
}

/// The length and the kind of the piece that `rest` starts with.
fn read_piece(rest: &str, has_names: bool) -> Option<(usize, Piece)> {
    let hexadecimal = |digits: usize| {
        let written = rest.get(2..2 + digits).filter(|it| it.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        Some((2 + digits, Piece::Escaped(u16::from_str_radix(written, 16).ok()?)))
    };
    Some(match rest.as_bytes() {
        [b'[', ..] => (end_of_class(rest)?, Piece::Class),
        [b'(', b'?', b':' | b'=' | b'!', ..] | [b'(', b'?', b'<', b'=' | b'!', ..] => (3, Piece::Other),
        [b'(', b'?', b'<', ..] => (rest.find('>')? + 1, Piece::Other),
        [b'(', b'?', ..] => return None,
        [b'\\', b'k', ..] if has_names => (rest.find('>')? + 1, Piece::Reference),
        [b'\\', b'1'..=b'9', digits @ ..] => {
            (2 + digits.iter().take_while(|it| it.is_ascii_digit()).count(), Piece::Reference)
        }
        [b'\\', b'c', b'a'..=b'z' | b'A'..=b'Z', ..] => (3, Piece::Other),
        [b'\\', b'c', ..] => (1, Piece::Backslash),
        [b'\\', b'x', ..] if let Some(piece) = hexadecimal(2) => piece,
        [b'\\', b'u', ..] if let Some(piece) = hexadecimal(4) => piece,
        [b'\\', name, ..] if b"bBdDsSwWfnrtv".contains(name) => (2, Piece::Other),
        [b'\\', _, ..] => (2, Piece::Letter),
        _ => (1, Piece::Letter),
    })
}

fn end_of_class(class: &str) -> Option<usize> {
    let mut is_escaped = false;
    let ends = |byte| {
        let ends = byte == b']' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    };
    Some(class.bytes().position(ends)? + 1)
}

/// With the flag `u` or `v`, only a `\W` inside a class is folded wrongly, so that is written out.
pub fn without_folded_words(pattern: &[u32], classes_nest: bool) -> Vec<u32> {
    const NOT_A_WORD: &str =
        r"\u{0}-\u{2f}\u{3a}-\u{40}\u{5b}-\u{5e}\u{60}\u{7b}-\u{17e}\u{180}-\u{2129}\u{212b}-\u{10ffff}";
    let members = if classes_nest { format!("[{NOT_A_WORD}]") } else { NOT_A_WORD.to_owned() };
    let (mut written, mut depth, mut is_escaped) = (Vec::new(), 0usize, false);
    for &point in pattern {
        match (char::from_u32(point), is_escaped) {
            (Some('W'), true) if depth > 0 => {
                written.pop();
                written.extend(members.chars().map(u32::from));
                is_escaped = false;
                continue;
            }
            (Some('['), false) if classes_nest || depth == 0 => depth += 1,
            (Some(']'), false) => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_escaped = !is_escaped && point == u32::from('\\');
        written.push(point);
    }
    written
}
