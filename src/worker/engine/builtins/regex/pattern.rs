//! A compiled regex, and searching with it. The matcher is the one that Boa uses.

use std::borrow::Cow;
use std::cell::OnceCell;

use boa_engine::string::{CodePoint, JsStrVariant};
use boa_engine::{JsString, js_string};

use super::case;
use crate::worker::engine::builtins::strings::{Found, occurrences};

/// In the order in which a regex shows them.
const FLAGS: &[u8] = b"dgimsuvy";

pub struct Pattern {
    /// As it was given.
    pub source: JsString,
    pub flags: JsString,
    matcher: regress::Regex,
    /// Matches at once: one unit where the pattern matches, and otherwise nothing.
    probe: OnceCell<Option<regress::Regex>>,
    /// Whether the source is plain text, which is far quicker to look for.
    is_literal: bool,
}

impl Pattern {
    /// The error is a sentence.
    pub fn compile(source: &JsString, flags: &JsString) -> Result<Self, String> {
        let has = |flag| flags.contains(flag);
        if FLAGS.iter().filter(|&&flag| has(flag)).count() != flags.len() || (has(b'u') && has(b'v')) {
            return Err(format!("Invalid regular expression flags: {}", flags.display_lossy()));
        }
        let matcher = compile(source, flags).map_err(|error| {
            format!("Invalid regular expression: /{:.200}/: {}", source.to_std_string_lossy(), error.text)
        })?;
        let is_plain = |unit| u8::try_from(unit).is_ok_and(|byte| !br"\^$.*+?()[]{}|".contains(&byte));
        let is_literal = !has(b'i') && !source.is_empty() && source.iter().all(is_plain);
        Ok(Self { source: source.clone(), flags: flags.clone(), matcher, probe: OnceCell::new(), is_literal })
    }

    pub fn has(&self, flag: u8) -> bool {
        self.flags.contains(flag)
    }

    fn is_unicode(&self) -> bool {
        self.has(b'u') || self.has(b'v')
    }

    /// The source as a literal would hold it.
    pub fn escaped_source(&self) -> JsString {
        let (mut escaped, mut after_backslash, mut in_class) = (Vec::new(), false, false);
        for unit in self.source.iter() {
            let character = char::from_u32(unit.into()).unwrap_or_default();
            let escape = match character {
                '/' if !in_class => "/",
                '\n' => "n",
                '\r' => "r",
                '\u{2028}' => "u2028",
                '\u{2029}' => "u2029",
                _ => "",
            };
            if escape.is_empty() {
                escaped.push(unit);
            } else {
                escaped.extend(if after_backslash { "" } else { "\\" }.encode_utf16().chain(escape.encode_utf16()));
            }
            if !after_backslash && matches!(character, '[' | ']') {
                in_class = character == '[';
            }
            after_backslash = !after_backslash && character == '\\';
        }
        if escaped.is_empty() { js_string!("(?:)") } else { js_string!(&escaped[..]) }
    }

    fn run(&self, matcher: &regress::Regex, units: &[u16], start: usize) -> Option<regress::Match> {
        if self.is_unicode() {
            matcher.find_from_utf16(units, start).next()
        } else {
            matcher.find_from_ucs2(units, start).next()
        }
    }

    /// The first match from `start` on, or only at `start` if it `sticks`.
    pub fn find(&self, units: &[u16], start: usize, sticks: bool) -> Option<Found> {
        let start = start - usize::from(self.splits_a_pair(units, start));
        if sticks && self.fails_at(units, start) {
            return None;
        }
        let found = self.run(&self.matcher, units, start).filter(|found| !sticks || found.start() == start)?;
        let named = found.named_groups().map(|(name, capture)| (JsString::from(name), capture)).collect();
        Some(Found { range: found.range, captures: found.captures, named })
    }

    fn splits_a_pair(&self, units: &[u16], index: usize) -> bool {
        let pair = index.checked_sub(1).and_then(|before| units.get(before..=index));
        self.is_unicode() && matches!(pair, Some([0xd800..0xdc00, 0xdc00..0xe000]))
    }

    /// To fail at one place, the matcher would search all the rest, and a lexer fails several times a token.
    fn fails_at(&self, units: &[u16], start: usize) -> bool {
        let source = || js_string!(&js_string!("(?="), &self.source, &js_string!(")[^]|"));
        let probe = self.probe.get_or_init(|| compile(&source(), &self.flags).ok());
        start < units.len()
            && probe.as_ref().and_then(|probe| self.run(probe, units, start)).is_some_and(|it| it.range.is_empty())
    }

    /// Every match that a global search finds. `wide` gives the subject with two bytes a unit, if that is at hand.
    pub fn find_all(&self, subject: &JsString, sticks: bool, wide: impl FnOnce() -> JsString) -> Vec<Found> {
        if self.is_literal && !sticks {
            return occurrences(subject.as_str(), self.source.as_str(), 0).map(Found::plain).collect();
        }
        let wide = wide();
        let (units, mut all, mut start) = (units_of(&wide), Vec::new(), 0);
        while start <= units.len()
            && let Some(found) = self.find(&units, start, sticks)
        {
            start = found.range.end;
            if found.range.is_empty() {
                start += 1 + usize::from(self.splits_a_pair(&units, start + 1));
            }
            all.push(found);
        }
        all
    }
}

fn compile(source: &JsString, flags: &JsString) -> Result<regress::Regex, regress::Error> {
    let has = |flag| flags.contains(flag);
    let options = regress::Flags {
        icase: has(b'i'),
        multiline: has(b'm'),
        dot_all: has(b's'),
        unicode: has(b'u') || has(b'v'),
        unicode_sets: has(b'v'),
        ..regress::Flags::default()
    };
    let source = &js_string!(&respelt(&source.to_vec(), &options)?[..]);
    let pattern: Vec<u32> = if options.unicode {
        source.code_points().map(CodePoint::as_u32).collect()
    } else {
        source.iter().map(u32::from).collect()
    };
    let as_written = regress::Regex::from_unicode(pattern.iter().copied(), options)?;
    let (mended, icase) = match (options.icase, options.unicode) {
        (true, true) => (case::without_folded_words(&pattern, options.unicode_sets), true),
        (true, false) if let Some(spelt) = case::spell_out(&source.to_vec()) => {
            (spelt.into_iter().map(u32::from).collect(), false)
        }
        _ => return Ok(as_written),
    };
    regress::Regex::from_unicode(mended.into_iter(), regress::Flags { icase, ..options })
}

/// `source` without the escapes that the matcher misreads. It cannot ignore case in a complement, a difference or an
/// intersection of sets, so those are refused.
fn respelt(source: &[u16], options: &regress::Flags) -> Result<Vec<u16>, regress::Error> {
    let at = |index: usize| source.get(index).and_then(|unit| u8::try_from(*unit).ok());
    let (mut spelt, mut index, mut open_classes) = (Vec::with_capacity(source.len()), 0, 0_usize);
    let in_sets = |open_classes| options.unicode_sets && open_classes > 0;
    while index < source.len() {
        let length = if at(index) == Some(b'\\') { 2.min(source.len() - index) } else { 1 };
        let pair = [at(index), at(index + 1)].map(Option::unwrap_or_default);
        let combines_sets = &pair == br"\P" || (in_sets(open_classes) && matches!(&pair, b"--" | b"&&"));
        if combines_sets && options.unicode_sets && options.icase {
            let text = "`\\P`, `--` and `&&` are not supported under both `i` and `v`; list both cases instead";
            return Err(regress::Error { text: text.into() });
        }
        match &pair {
            br"\u" if !options.unicode && at(index + 2) == Some(b'{') => spelt.push(b'u'.into()),
            br"\b" if in_sets(open_classes) => spelt.extend(r"\x08".encode_utf16()),
            _ => spelt.extend(&source[index..index + length]),
        }
        open_classes = (open_classes + usize::from(pair[0] == b'[')).saturating_sub(usize::from(pair[0] == b']'));
        index += length;
    }
    Ok(spelt)
}

pub fn units_of(text: &JsString) -> Cow<'_, [u16]> {
    match text.variant() {
        JsStrVariant::Utf16(units) => Cow::Borrowed(units),
        JsStrVariant::Latin1(_) => Cow::Owned(text.to_vec()),
    }
}
