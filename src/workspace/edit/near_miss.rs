//! For text that was not found: the lines most like it, and how they differ.

use std::cmp::Reverse;

use icu_normalizer::DecomposingNormalizer;
use memchr::memmem;

use crate::base::{shorten, unicode};
use crate::workspace::refusal::Candidate;

const MAX_CANDIDATES: usize = 5;
/// How many of the sought lines are compared with each line of the file.
const PROBES: usize = 6;
/// Lines past this many are not looked at, so that a refusal stays quick and small.
const MAX_LINES: usize = 1_000_000;
const MIN_LIKENESS: f32 = 0.5;

/// Where the sought text may start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Anywhere,
    OfALine,
}

pub fn find(text: &str, sought: &str, start: Start) -> Vec<Candidate> {
    let (lines, sought) = (split_lines(text), split_lines(sought));
    let mut ranges = alike_but_for_form(&lines, &sought);
    if ranges.is_empty() {
        ranges = most_similar(&lines, &sought);
    }
    let candidate = |(first, last): (usize, usize)| Candidate {
        start_line: first + 1,
        end_line: last + 1,
        difference: Some(difference(&lines, first, &sought, start)),
    };
    ranges.into_iter().map(candidate).collect()
}

fn split_lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').take(MAX_LINES).collect()
}

/// The plain character that word processors and keyboards turn into `character`.
fn plain(character: char) -> char {
    match character {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '‐' | '‑' | '–' | '—' | '−' => '-',
        other => other,
    }
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}'..='\u{200d}' | '\u{feff}')
}

/// `line` without what is easily mistyped: spacing, case, the style of quotes and dashes, and the composition of accents.
fn essence(line: &str) -> impl Iterator<Item = char> {
    DecomposingNormalizer::new_nfd()
        .normalize_iter(line.chars())
        .filter(|it| !is_blank(*it))
        .map(|it| plain(it).to_ascii_lowercase())
}

fn alike_but_for_form(lines: &[&str], sought: &[&str]) -> Vec<(usize, usize)> {
    let wanted: String = sought.iter().flat_map(|line| essence(line)).collect();
    if wanted.is_empty() {
        return Vec::new();
    }
    let (mut all, mut ends) = (String::new(), Vec::with_capacity(lines.len()));
    for line in lines {
        all.extend(essence(line));
        ends.push(all.len());
    }
    let line_at = |offset| ends.partition_point(|end| *end <= offset);
    let blank_lines = sought.iter().take_while(|line| essence(line).next().is_none()).count();
    let range = |start| (line_at(start).saturating_sub(blank_lines), line_at(start + wanted.len() - 1));
    let mut ranges: Vec<_> = memmem::find_iter(all.as_bytes(), &wanted).take(MAX_CANDIDATES).map(range).collect();
    ranges.dedup();
    ranges
}

/// Each of the longest sought lines votes for the places where the whole text would then start.
fn most_similar(lines: &[&str], sought: &[&str]) -> Vec<(usize, usize)> {
    let mut probes: Vec<_> = sought.iter().map(|line| Pairs::of(line)).enumerate().collect();
    probes.retain(|(_, pairs)| pairs.count() > 0);
    probes.sort_by_key(|(_, pairs)| Reverse(pairs.count()));
    probes.truncate(PROBES);
    let mut votes = vec![0.0; lines.len()];
    for (number, line) in lines.iter().enumerate() {
        let pairs = Pairs::of(line);
        for (offset, probe) in probes.iter().filter(|(offset, _)| *offset <= number) {
            votes[number - offset] += probe.likeness(&pairs) / probes.len() as f32;
        }
    }
    let mut best: Vec<_> = (0..lines.len()).filter(|first| votes[*first] >= MIN_LIKENESS).collect();
    best.sort_by(|a, b| votes[*b].total_cmp(&votes[*a]));
    best.into_iter().take(3).map(|first| (first, (first + sought.len()).min(lines.len()) - 1)).collect()
}

/// The pairs of neighbouring characters in a line, hashed into a set of bits.
struct Pairs([u64; 16]);

impl Pairs {
    fn of(line: &str) -> Self {
        let (mut bits, mut previous) = ([0; 16], 0);
        for character in essence(line) {
            let bit = ((previous << 8) ^ u32::from(character)).wrapping_mul(0x9e37_79b1) >> 22;
            bits[bit as usize / 64] |= 1 << (bit % 64);
            previous = character.into();
        }
        Self(bits)
    }

    fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// From 0 to 1. The sought text may be only a part of `line`, so what else that holds counts for little.
    fn likeness(&self, line: &Self) -> f32 {
        let shared: u32 = self.0.iter().zip(&line.0).map(|(a, b)| (a & b).count_ones()).sum();
        shared as f32 / (self.count() as f32 + 0.1 * (line.count() - shared) as f32)
    }
}

/// Describes the first sought line that the file does not have in its place.
fn difference(lines: &[&str], first: usize, sought: &[&str], start: Start) -> String {
    for (offset, wanted) in sought.iter().enumerate() {
        let Some(found) = lines.get(first + offset) else { return "the file ends before the text does".into() };
        let found = if wanted.ends_with("\r\n") { (*found).to_owned() } else { found.replace("\r\n", "\n") };
        if if offset == 0 && start == Start::Anywhere { found.contains(wanted) } else { found.starts_with(wanted) } {
            continue;
        }
        let shown = |line: &str| shorten(line.strip_suffix('\n').unwrap_or(line), 200);
        let (number, what) = (first + offset + 1, what_differs(&found, wanted));
        return format!("line {number} has {:?} where the edit has {:?}: {what}", shown(&found), shown(wanted));
    }
    "those lines hold bytes that are not UTF-8, which no text matches; anchor beside them".into()
}

fn what_differs(found: &str, wanted: &str) -> &'static str {
    let alike = |change: fn(&str) -> String| change(found).contains(&change(wanted));
    if let Some((before, _)) = found.split_once(wanted) {
        if before.trim().is_empty() { "the indentation differs" } else { "the line starts with more text" }
    } else if wanted.ends_with('\n') && !found.ends_with('\n') && alike(|line| line.trim_end_matches('\n').into()) {
        "the file has no final newline"
    } else if alike(|line| line.replace('\r', "")) {
        "the line ends differ"
    } else if alike(|line| line.trim_end().into()) {
        "trailing whitespace differs"
    } else if alike(|line| line.chars().map(plain).collect()) {
        "one has curly quotes or dashes, and the other straight ones"
    } else if alike(|line| unicode::decomposed(line).into()) {
        "the accents are composed differently, so try the text's normalize(\"NFD\") or normalize(\"NFC\")"
    } else if alike(str::to_lowercase) {
        "the case differs"
    } else if !alike(|line| line.replace(is_blank, "")) {
        "the text differs"
    } else if found.contains('\t') != wanted.contains('\t') {
        "one has tabs where the other has spaces"
    } else if alike(|line| line.trim().into()) {
        "the indentation differs"
    } else {
        "the whitespace differs"
    }
}
