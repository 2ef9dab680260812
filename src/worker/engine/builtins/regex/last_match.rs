//! `RegExp.$1` and its kin, which tell of the last match of any regex.

use std::ops::Range;

use boa_engine::{Context, JsObject, JsValue, NativeFunction};

use super::Regexes;
use crate::worker::engine::builtins::strings::Found;
use crate::worker::engine::patching;

/// Takes the match and the length of its subject.
type Part = fn(&Found, usize) -> Option<Range<usize>>;

const NAMED_PARTS: &[([&str; 2], Part)] = &[
    (["input", "$_"], |_, length| Some(0..length)),
    (["lastMatch", "$&"], |found, _| Some(found.range.clone())),
    (["lastParen", "$+"], |found, _| found.captures.last()?.clone()),
    (["leftContext", "$`"], |found, _| Some(0..found.range.start)),
    (["rightContext", "$'"], |found, length| Some(found.range.end..length)),
];

pub fn install(constructor: &JsObject, context: &Context) {
    for &(names, part) in NAMED_PARTS {
        names.iter().for_each(|name| define(constructor, name, part, context));
    }
    for index in 0..9 {
        define(constructor, &format!("${}", index + 1), move |found, _| found.captures.get(index)?.clone(), context);
    }
}

fn define(
    constructor: &JsObject,
    name: &str,
    part: impl Fn(&Found, usize) -> Option<Range<usize>> + Copy + 'static,
    context: &Context,
) {
    let get = NativeFunction::from_copy_closure(move |_, _, context| {
        let regexes = Regexes::of(context);
        let (subject, found) = &*regexes.last_match.borrow();
        let range = part(found, subject.len()).unwrap_or_default();
        Ok(JsValue::from(subject.slice(range.start, range.end)))
    });
    patching::define_getter(constructor, name, get, context);
}
