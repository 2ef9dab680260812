//! String methods that take linear time.
//!
//! Boa's own walk the subject from its start for every match. Each method here takes the plain
//! case, with primitive arguments, and leaves every other to Boa's.

pub mod collation;
mod replacement;

use std::ops::Range;

use boa_engine::object::builtins::JsArray;
use boa_engine::string::{JsStr, JsStrVariant};
use boa_engine::{Context, JsArgs, JsResult, JsString, JsValue, js_string};
use memchr::memmem;

pub use self::replacement::{Capture, Found, Replacement, captured};
use crate::worker::engine::patching::{Attempt, Original, replace_method, wrap};
use crate::worker::engine::session::Session;

/// About what Boa allocates for a slice of a string.
const SLICE_BYTES: usize = 128;

pub fn install(context: &mut Context) -> JsResult<()> {
    let prototype = context.intrinsics().constructors().string().prototype();
    wrap(&prototype, js_string!("indexOf"), context, |this, arguments, _| {
        Ok(search(this, arguments).map(|found| found.map_or(JsValue::from(-1), JsValue::from)))
    })?;
    wrap(&prototype, js_string!("includes"), context, |this, arguments, _| {
        Ok(search(this, arguments).map(|found| found.is_some().into()))
    })?;
    wrap(&prototype, js_string!("split"), context, |this, arguments, context| Ok(split(this, arguments, context)))?;
    wrap(&prototype, js_string!("replace"), context, |this, arguments, context| replace(this, arguments, 1, context))?;
    wrap(&prototype, js_string!("replaceAll"), context, |this, arguments, context| {
        replace(this, arguments, usize::MAX, context)
    })?;
    wrap(&prototype, js_string!("repeat"), context, |this, arguments, _| Ok(repeat(this, arguments)))?;
    replace_method(&prototype, js_string!("normalize"), context, normalize)?;
    wrap(&prototype, js_string!("localeCompare"), context, collation::locale_compare)
}

/// `None` if the text holds half a surrogate pair.
pub fn to_utf8(text: &JsString) -> Option<String> {
    match text.variant() {
        JsStrVariant::Latin1(bytes) if bytes.is_ascii() => String::from_utf8(bytes.to_vec()).ok(),
        JsStrVariant::Latin1(bytes) => Some(bytes.iter().copied().map(char::from).collect()),
        JsStrVariant::Utf16(units) => String::from_utf16(units).ok(),
    }
}

/// Where `needle` occurs from `start` on, without overlap. An empty one occurs between all units.
pub fn occurrences<'a>(
    subject: JsStr<'a>,
    needle: JsStr<'a>,
    start: usize,
) -> Box<dyn Iterator<Item = Range<usize>> + 'a> {
    let length = needle.len();
    let found = move |index: usize| start + index..start + index + length;
    match subject.variant() {
        _ if length == 0 => Box::new((start..=subject.len()).map(|index| index..index)),
        JsStrVariant::Latin1(bytes) => match needle.iter().map(u8::try_from).collect::<Result<Vec<u8>, _>>() {
            Ok(narrow) => Box::new(ByteSearch { finder: memmem::Finder::new(&narrow).into_owned(), bytes, start }),
            Err(_) => Box::new(std::iter::empty()),
        },
        JsStrVariant::Utf16(units) => {
            let (wide, mut free_from) = (needle.to_vec(), 0);
            let matches = units[start..].windows(length).enumerate().filter(move |&(index, window)| {
                let is_match = index >= free_from && window[0] == wide[0] && window == wide;
                if is_match {
                    free_from = index + length;
                }
                is_match
            });
            Box::new(matches.map(move |(index, _)| found(index)))
        }
    }
}

struct ByteSearch<'a> {
    finder: memmem::Finder<'static>,
    bytes: &'a [u8],
    start: usize,
}

impl Iterator for ByteSearch<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let found = self.start + self.finder.find(&self.bytes[self.start..])?;
        self.start = found + self.finder.needle().len();
        Some(found..self.start)
    }
}

/// A number argument, or `absent`. Anything else has a conversion that a script can observe.
fn number(argument: &JsValue, absent: f64) -> Option<f64> {
    if argument.is_undefined() { Some(absent) } else { argument.as_number() }
}

/// The limit of a `split`, unless it would wrap around.
pub fn split_limit(argument: &JsValue) -> Option<usize> {
    let most = f64::from(u32::MAX);
    number(argument, most).filter(|limit| (0.0..=most).contains(limit)).map(|limit| limit as usize)
}

fn search(this: &JsValue, arguments: &[JsValue]) -> Option<Option<usize>> {
    let (subject, needle) = (this.as_string()?, arguments.first()?.as_string()?);
    // The cast makes zero of NaN and of negative numbers, as the standard does.
    let start = (number(arguments.get_or_undefined(1), 0.0)? as usize).min(subject.len());
    Some(match (subject.variant(), needle.variant()) {
        (JsStrVariant::Latin1(bytes), JsStrVariant::Latin1(needle)) => {
            memmem::find(&bytes[start..], needle).map(|it| start + it)
        }
        _ => occurrences(subject.as_str(), needle.as_str(), start).next().map(|found| found.start),
    })
}

fn split(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> Option<JsValue> {
    let (subject, separator) = (this.as_string()?, arguments.first()?.as_string()?);
    let limit = split_limit(arguments.get_or_undefined(1))?;
    let pieces: Vec<JsValue> = if separator.is_empty() {
        (0..subject.len()).take(limit).map(|index| subject.slice(index, index + 1).into()).collect()
    } else {
        let ends = occurrences(subject.as_str(), separator.as_str(), 0).chain(std::iter::once(subject.len()..0));
        let pieces =
            ends.scan(0, |start, end| Some(subject.slice(std::mem::replace(start, end.end), end.start).into()));
        pieces.take(limit).collect()
    };
    Some(array_of_slices(pieces, &subject, context))
}

pub fn array_of_slices(slices: Vec<JsValue>, subject: &JsString, context: &mut Context) -> JsValue {
    Session::of(context).note_hidden_bytes(subject.len() + slices.len() * SLICE_BYTES);
    JsArray::from_iter(slices, context).into()
}

fn replace(this: &JsValue, arguments: &[JsValue], most: usize, context: &mut Context) -> Attempt {
    let (Some(subject), Some(needle), Some(replacement)) =
        (this.as_string(), arguments.get_or_undefined(0).as_string(), Replacement::of(arguments.get_or_undefined(1)))
    else {
        return Ok(None);
    };
    let found: Vec<_> = occurrences(subject.as_str(), needle.as_str(), 0).take(most).map(Found::plain).collect();
    replacement.apply(&subject, &found, context).map(|replaced| Some(replaced.into()))
}

/// Boa's own first lists every copy, at 24 bytes each.
fn repeat(this: &JsValue, arguments: &[JsValue]) -> Option<JsValue> {
    let (text, count) = (this.as_string()?, arguments.first()?.as_number()?);
    // Past the longest string, Boa's raises the error.
    if count < 0.0 || count.is_infinite() || count * text.len() as f64 > f64::from(u32::MAX) {
        return None;
    }
    Some(JsValue::from(match text.variant() {
        JsStrVariant::Latin1(bytes) => JsString::from(JsStr::latin1(&bytes.repeat(count as usize))),
        JsStrVariant::Utf16(units) => JsString::from(&units.repeat(count as usize)[..]),
    }))
}

/// Boa's own turns half a surrogate pair into U+FFFD, so it is given only the text between those.
fn normalize(original: Original, this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let Some(text) = this.as_string().filter(|text| to_utf8(text).is_none()) else {
        return original.call(this, arguments, context);
    };
    original.call(&js_string!().into(), arguments, context)?;
    let parts = text.to_std_string_with_surrogates().map(|part| match part {
        Ok(whole) => original.call(&js_string!(whole).into(), arguments, context)?.to_string(context),
        Err(half) => Ok(js_string!(&[half])),
    });
    Ok(js_string!(&parts.collect::<JsResult<Vec<_>>>()?[..]).into())
}
