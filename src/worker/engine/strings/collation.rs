//! `localeCompare` as en-US has it for Latin text. Other scripts compare by code point.

use std::cmp::Ordering;

use boa_engine::{Context, JsArgs, JsResult, JsString, JsValue, js_string};

use super::Attempt;
use crate::worker::engine::prelude;

/// ASCII's spaces, punctuation and symbols, in the order of Unicode's collation.
const SYMBOLS: &str = "\t\n\u{b}\u{c}\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
/// The common combining accents, likewise.
const ACCENTS: &str =
    "\u{301}\u{300}\u{306}\u{302}\u{30c}\u{30a}\u{308}\u{30b}\u{303}\u{307}\u{338}\u{327}\u{328}\u{304}";

#[derive(Default)]
struct Options {
    numeric: bool,
    ignore_accents: bool,
    ignore_case: bool,
    ignore_punctuation: bool,
    upper_first: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Base {
    Symbol(usize),
    /// How many digits, and the digits, without leading zeroes.
    Number(usize, String),
    Letter(char),
}

/// Texts differ first by their letters, then by their accents, and last by case.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    bases: Vec<Base>,
    accents: Vec<usize>,
    cases: Vec<bool>,
}

pub fn locale_compare(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> Attempt {
    if this.is_null_or_undefined() {
        return Ok(None);
    }
    let (left, right) = (decompose(this, context)?, decompose(arguments.get_or_undefined(0), context)?);
    let options = options(arguments.get_or_undefined(2), context)?;
    let order: Ordering = key(&left, &options).cmp(&key(&right, &options));
    Ok(Some((order as i32).into()))
}

/// The text with each accent as a character of its own.
fn decompose(value: &JsValue, context: &mut Context) -> JsResult<String> {
    let text = value.to_string(context)?;
    if let Some(ascii) = super::to_utf8(&text).filter(|text| text.is_ascii()) {
        return Ok(ascii);
    }
    let prototype = context.intrinsics().constructors().string().prototype();
    let normalize = prelude::method(&prototype, js_string!("normalize"), context)?;
    let text = normalize.call(&text.into(), &[js_string!("NFD").into()], context)?.to_string(context)?;
    // These have no decomposition, yet sort as the letters that they were made from.
    let letters = [("ß", "ss\u{304}"), ("æ", "ae\u{304}"), ("Æ", "AE\u{304}"), ("œ", "oe\u{304}"), ("Œ", "OE\u{304}")];
    let stroked = [("ø", "o\u{338}"), ("Ø", "O\u{338}"), ("ł", "l\u{338}"), ("Ł", "L\u{338}")];
    Ok(letters.iter().chain(&stroked).fold(text.to_std_string_lossy(), |text, (from, to)| text.replace(from, to)))
}

fn options(given: &JsValue, context: &mut Context) -> JsResult<Options> {
    let Some(given) = given.as_object() else { return Ok(Options::default()) };
    let mut get = |name: &str| given.get(JsString::from(name), context);
    let sensitivity = get("sensitivity")?.as_string().unwrap_or_default();
    Ok(Options {
        numeric: get("numeric")?.to_boolean(),
        ignore_accents: sensitivity == "base" || sensitivity == "case",
        ignore_case: sensitivity == "base" || sensitivity == "accent",
        ignore_punctuation: get("ignorePunctuation")?.to_boolean(),
        upper_first: get("caseFirst")?.as_string().is_some_and(|first| first == "upper"),
    })
}

fn key(text: &str, options: &Options) -> Key {
    let (mut key, mut characters) = (Key::default(), text.chars().peekable());
    while let Some(character) = characters.next() {
        let base = match character {
            '\u{300}'..='\u{36f}' => {
                key.accents.push(1 + ACCENTS.find(character).unwrap_or(character as usize));
                continue;
            }
            '0'..='9' => {
                let more = std::iter::from_fn(|| characters.next_if(|next| options.numeric && next.is_ascii_digit()));
                let digits: String = std::iter::once(character).chain(more).skip_while(|&digit| digit == '0').collect();
                Base::Number(digits.len(), digits)
            }
            _ if character.is_alphanumeric() => Base::Letter(character.to_lowercase().next().unwrap_or(character)),
            _ if options.ignore_punctuation && !"`^+<=>|~$".contains(character) => continue,
            _ => Base::Symbol(SYMBOLS.find(character).unwrap_or(SYMBOLS.len() + character as usize)),
        };
        key.bases.push(base);
        key.accents.push(0);
        key.cases.push(character.is_uppercase() != options.upper_first);
    }
    if options.ignore_accents {
        key.accents.clear();
    }
    if options.ignore_case {
        key.cases.clear();
    }
    key
}
