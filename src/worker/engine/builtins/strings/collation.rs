//! `localeCompare`, by the same Unicode rules and data as Node's.

use std::sync::LazyLock;

use boa_engine::{Context, JsArgs, JsNativeError, JsResult, JsString, JsValue, NativeFunction, js_string};
use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::{CollationCaseFirst, CollationNumericOrdering};
use icu_collator::{Collator, CollatorBorrowed, CollatorPreferences};
use icu_locale_core::Locale;

use crate::worker::engine::patching::Attempt;
use crate::worker::engine::prelude;

static DEFAULT: LazyLock<CollatorBorrowed> =
    LazyLock::new(|| Collator::try_new(<_>::default(), <_>::default()).expect("the root collation is compiled in"));

pub fn locale_compare(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> Attempt {
    if this.is_null_or_undefined() {
        return Ok(None);
    }
    if arguments.iter().skip(1).any(|option| !option.is_undefined()) {
        return prelude::call("locale", "localeCompare", &[std::slice::from_ref(this), arguments].concat(), context)
            .map(Some);
    }
    compare(&DEFAULT, this, arguments.get_or_undefined(0), context).map(Some)
}

fn compare(collator: &CollatorBorrowed, left: &JsValue, right: &JsValue, context: &mut Context) -> JsResult<JsValue> {
    let (left, right) = (left.to_string(context)?.to_vec(), right.to_string(context)?.to_vec());
    Ok((collator.compare_utf16(&left, &right) as i32).into())
}

/// `host.collator`. The prelude has checked the options.
pub fn collator(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let name = arguments.get_or_undefined(0).as_string().unwrap_or(js_string!("en-US")).to_std_string_lossy();
    let unknown = || JsNativeError::range().with_message(format!("{name:.100} is not a locale"));
    let mut preferences = CollatorPreferences::from(Locale::try_from_str(&name).map_err(|_| unknown())?);
    let given = arguments.get_or_undefined(1).to_object(context)?;
    let mut option = |name: &str| -> JsResult<String> {
        Ok(given.get(JsString::from(name), context)?.to_string(context)?.to_std_string_lossy())
    };

    let mut options = CollatorOptions::default();
    (options.strength, options.case_level) = match &*option("sensitivity")? {
        "base" => (Some(Strength::Primary), None),
        "case" => (Some(Strength::Primary), Some(CaseLevel::On)),
        "accent" => (Some(Strength::Secondary), None),
        _ => (None, None),
    };
    options.alternate_handling = match &*option("ignorePunctuation")? {
        "true" => Some(AlternateHandling::Shifted),
        "false" => Some(AlternateHandling::NonIgnorable),
        _ => None,
    };
    preferences.numeric_ordering = match &*option("numeric")? {
        "true" => Some(CollationNumericOrdering::True),
        "false" => Some(CollationNumericOrdering::False),
        _ => preferences.numeric_ordering,
    };
    preferences.case_first = match &*option("caseFirst")? {
        "upper" => Some(CollationCaseFirst::Upper),
        "lower" => Some(CollationCaseFirst::Lower),
        "false" => Some(CollationCaseFirst::False),
        _ => preferences.case_first,
    };
    let collator = Held(Collator::try_new(preferences, options).map_err(|_| unknown())?);
    let function = NativeFunction::from_copy_closure_with_captures(
        |_, arguments, collator: &Held, context| {
            compare(&collator.0, arguments.get_or_undefined(0), arguments.get_or_undefined(1), context)
        },
        collator,
    );
    Ok(function.to_js_function(context.realm()).into())
}

#[derive(boa_engine::Trace, boa_engine::Finalize)]
struct Held(#[unsafe_ignore_trace] CollatorBorrowed<'static>);
