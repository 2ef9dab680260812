//! A search's pattern, which finds text however its accents are composed.

use grep_regex::{RegexMatcher, RegexMatcherBuilder};

use crate::base::unicode;

#[derive(Clone)]
pub struct Pattern {
    pub(super) matcher: RegexMatcher,
    pub(super) is_multiline: bool,
    pub(super) spells_cr: bool,
}

impl Pattern {
    pub fn new(pattern: &str, is_literal: bool, is_multiline: bool) -> Result<Self, grep_regex::Error> {
        let mut builder = RegexMatcherBuilder::new();
        builder.fixed_strings(is_literal).multi_line(true);
        // `$` matches before a CRLF too, and yet a pattern may look for a CR.
        builder.crlf(true).line_terminator((!is_multiline).then_some(b'\n'));
        let mut matcher = builder.build(pattern)?;
        if !pattern.is_ascii() {
            let spellings = if is_literal {
                unicode::spellings(pattern)
            } else {
                vec![pattern.into(), in_any_spelling(pattern).into()]
            };
            // A name of a group cannot be given twice, and then the second spelling must do for both.
            let both = builder.build_many(&spellings).or_else(|_| builder.build_many(&spellings[1..]));
            matcher = both.unwrap_or(matcher);
        }
        Ok(Self { matcher, is_multiline, spells_cr: pattern.contains('\r') || !is_literal && pattern.contains(r"\r") })
    }
}

/// `regex` with each accented letter as a choice of its two spellings. In brackets no such choice can be written.
fn in_any_spelling(regex: &str) -> String {
    let (mut spelt, mut brackets, mut is_escaped) = (String::new(), 0_usize, false);
    for character in unicode::composed(regex).chars() {
        let whole = character.to_string();
        match (character, unicode::decomposed(&whole)) {
            _ if is_escaped => {}
            ('[', _) => brackets += 1,
            (']', _) => brackets = brackets.saturating_sub(1),
            (_, parts) if parts != whole && brackets == 0 => {
                spelt += &format!("(?:{whole}|{parts})");
                continue;
            }
            _ => {}
        }
        is_escaped = !is_escaped && character == '\\';
        spelt.push(character);
    }
    spelt
}
