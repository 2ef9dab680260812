//! Lowers the code that is not the cell's own, and keeps each text so that a function can show its part.

use std::cell::RefCell;
use std::path::Path;

use boa_engine::{Context, JsNativeError, JsResult, JsString, JsValue, Source};

use super::builtins::{regex, strings};
use super::session::Session;
use crate::worker::source::{self, CELL_TEXT, Setting, TextRange};

/// The texts whose numbers follow the cell's.
#[derive(Default)]
struct Texts(RefCell<Vec<String>>);

pub fn install(context: &mut Context) {
    context.insert_data(Texts::default());
}

fn texts(context: &Context) -> &RefCell<Vec<String>> {
    &context.get_data::<Texts>().expect("installed with the engine").0
}

fn lower(text: String, setting: Setting, context: &mut Context) -> JsResult<String> {
    let number = CELL_TEXT + 1 + texts(context).borrow().len();
    let lowered =
        source::lower(&text, number, setting).map_err(|it| JsNativeError::syntax().with_message(it.message))?;
    if setting != Setting::Prelude {
        lowered.regexes.iter().try_for_each(|literal| regex::compile_literal(literal, context))?;
    }
    texts(context).borrow_mut().push(text);
    Ok(lowered.code)
}

/// For what a script hands to `eval` or `Function`.
pub fn lower_string(text: &JsString, setting: Setting, context: &mut Context) -> JsResult<JsString> {
    let broken = || JsNativeError::syntax().with_message("the code holds half a surrogate pair; write it as \\uXXXX");
    lower(strings::to_utf8(text).ok_or_else(broken)?, setting, context).map(JsString::from)
}

pub fn run_prelude(text: &str, context: &mut Context) -> JsResult<JsValue> {
    let code = lower(text.to_owned(), Setting::Prelude, context)?;
    context.eval(Source::from_bytes(&code).with_path(Path::new("prelude")))
}

/// A function's or a class's text, as it was written.
pub fn written(range: TextRange, context: &Context) -> Option<JsString> {
    Some(match range.number.checked_sub(CELL_TEXT + 1) {
        Some(index) => texts(context).borrow().get(index)?.get(range.bytes)?.into(),
        None => Session::of(context).program()?.written(range.bytes)?.into(),
    })
}
