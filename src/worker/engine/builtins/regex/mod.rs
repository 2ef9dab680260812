//! `RegExp`. Boa's own object hides its source and copies its program for each match, so a script never gets one.

mod case;
mod last_match;
mod methods;
mod pattern;

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use boa_engine::property::PropertyDescriptor;
use boa_engine::string::{JsStr, JsStrVariant};
use boa_engine::{
    Context, Finalize, JsArgs, JsData, JsNativeError, JsObject, JsResult, JsString, JsSymbol, JsValue, NativeFunction,
    Trace, js_string,
};

use self::pattern::Pattern;
use super::strings::Found;
use crate::worker::engine::patching::{self, Attempt, Original, type_error};
use crate::worker::source::RegexLiteral;

/// Copying a shorter subject for each match costs less than remembering it.
const LONG_SUBJECT: usize = 256;
const KEPT_SUBJECTS: usize = 4;
const KEPT_PATTERNS: usize = 256;

const FLAG_NAMES: &[(&str, u8)] = &[
    ("hasIndices", b'd'),
    ("global", b'g'),
    ("ignoreCase", b'i'),
    ("multiline", b'm'),
    ("dotAll", b's'),
    ("unicode", b'u'),
    ("unicodeSets", b'v'),
    ("sticky", b'y'),
];

/// What a regex object holds.
#[derive(Clone, Trace, Finalize, JsData)]
pub struct Regex {
    #[unsafe_ignore_trace]
    pattern: Rc<Pattern>,
    /// The prelude's regexes leave `RegExp.$1` alone.
    is_unseen: bool,
}

type Patterns = RefCell<HashMap<(JsString, JsString), Rc<Pattern>>>;

/// What all regexes share.
struct Regexes {
    exec: JsObject,
    /// By source and flags. There are only as many literals as the code has.
    literals: Patterns,
    constructed: Patterns,
    /// Recent one-byte subjects and their two-byte copies, the latest first.
    widened: RefCell<VecDeque<(JsString, JsString)>>,
    last_match: RefCell<(JsString, Found)>,
}

pub fn install(context: &mut Context) -> JsResult<()> {
    let classes = context.intrinsics().constructors();
    let (constructor, prototype) = (classes.regexp().constructor(), classes.regexp().prototype());
    let (objects, strings) = (classes.object().prototype(), classes.string().prototype());
    let exec = patching::method(&prototype, js_string!("exec"), context)?;
    let (literals, constructed, widened) = <_>::default();
    let last_match = RefCell::new((js_string!(), Found::plain(0..0)));
    context.insert_data(Rc::new(Regexes { exec, literals, constructed, widened, last_match }));

    patching::replace(&constructor, context, |_, new_target, arguments, context| {
        construct(new_target, arguments, context)
    });
    prototype.delete_property_or_throw(js_string!("lastIndex"), context)?;
    for &(name, flag) in FLAG_NAMES {
        let get = NativeFunction::from_copy_closure(move |this, _, context| {
            Ok(pattern_of(this, context)?.map(|pattern| pattern.has(flag).into()).unwrap_or_default())
        });
        patching::define_getter(&prototype, name, get, context);
    }
    let source = NativeFunction::from_fn_ptr(|this, _, context| {
        Ok(pattern_of(this, context)?.map_or(js_string!("(?:)"), |pattern| pattern.escaped_source()).into())
    });
    patching::define_getter(&prototype, "source", source, context);
    patching::wrap(&prototype, js_string!("compile"), context, recompile)?;
    patching::replace_method(&objects, js_string!("toString"), context, |original, this, _, context| {
        let tag = original.call(this, &[], context)?;
        let is_untagged_regex = Regex::of(this).is_some() && tag == js_string!("[object Object]").into();
        Ok(if is_untagged_regex { js_string!("[object RegExp]").into() } else { tag })
    })?;
    let converting: [(_, fn() -> JsSymbol, _); 3] =
        [("match", JsSymbol::r#match, ""), ("matchAll", JsSymbol::match_all, "g"), ("search", JsSymbol::search, "")];
    for (name, symbol, flags) in converting {
        patching::replace_method(
            &strings,
            JsString::from(name),
            context,
            move |original, this, arguments, context| {
                match_with(symbol(), flags, original, this, arguments.get_or_undefined(0), context)
            },
        )?;
    }
    last_match::install(&constructor, context);
    methods::install(&prototype, context)
}

/// A string's method that makes a regex of an argument which cannot match by itself. Boa would make one of its own.
fn match_with(
    symbol: JsSymbol,
    flags: &str,
    original: Original,
    subject: &JsValue,
    given: &JsValue,
    context: &mut Context,
) -> JsResult<JsValue> {
    if Regex::of(given).is_some() || subject.is_null_or_undefined() {
        return original.call(subject, std::slice::from_ref(given), context);
    }
    let own_way = given.as_object().map(|given| given.get(symbol, context)).transpose()?.unwrap_or_default();
    if !own_way.is_null_or_undefined() {
        let own_way = own_way.as_callable().ok_or_else(|| type_error("the pattern's method is not a function"))?;
        return own_way.call(given, std::slice::from_ref(subject), context);
    }
    let subject = subject.to_string(context)?.into();
    let regex = Regex::new(given, &js_string!(flags).into(), context)?.into_object(None, context);
    original.call(&subject, &[regex], context)
}

impl Regexes {
    fn of(context: &Context) -> Rc<Self> {
        Rc::clone(context.get_data().expect("installed with the engine"))
    }

    /// A long subject with two bytes a unit, which is how the matcher needs it. Any other is returned as it is.
    fn widen(&self, subject: &JsString) -> JsString {
        let bytes = match subject.variant() {
            JsStrVariant::Latin1(bytes) if bytes.len() >= LONG_SUBJECT => bytes,
            _ => return subject.clone(),
        };
        let copy = || JsString::concat_array(&[subject.as_str(), JsStr::utf16(&[])]);
        let mut widened = self.widened.borrow_mut();
        let is_same = |(narrow, _): &(JsString, _)| matches!(narrow.variant(), JsStrVariant::Latin1(it) if std::ptr::eq(it, bytes));
        let known = widened.iter().position(is_same).and_then(|index| widened.remove(index));
        let (narrow, wide) = known.unwrap_or_else(|| (subject.clone(), copy()));
        widened.push_front((narrow, wide.clone()));
        widened.truncate(KEPT_SUBJECTS);
        wide
    }
}

fn compile_once(patterns: &Patterns, source: JsString, flags: JsString) -> JsResult<Rc<Pattern>> {
    let (mut patterns, key) = (patterns.borrow_mut(), (source, flags));
    if let Some(pattern) = patterns.get(&key) {
        return Ok(Rc::clone(pattern));
    }
    let pattern = Rc::new(Pattern::compile(&key.0, &key.1).map_err(|it| JsNativeError::syntax().with_message(it))?);
    patterns.insert(key, Rc::clone(&pattern));
    Ok(pattern)
}

pub fn compile_literal(literal: &RegexLiteral, context: &Context) -> JsResult<()> {
    compile_once(&Regexes::of(context).literals, js_string!(&*literal.pattern), js_string!(&*literal.flags)).map(drop)
}

/// Evaluates a literal, given its source, its flags and whether it is the prelude's.
pub fn literal(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let text = |index| arguments.get_or_undefined(index).as_string().unwrap_or_default();
    let pattern = compile_once(&Regexes::of(context).literals, text(0), text(1))?;
    Ok(Regex { pattern, is_unseen: arguments.get_or_undefined(2).to_boolean() }.into_object(None, context))
}

impl Regex {
    fn of(value: &JsValue) -> Option<Self> {
        Some(value.as_object()?.downcast_ref::<Self>()?.clone())
    }

    fn new(source: &JsValue, flags: &JsValue, context: &mut Context) -> JsResult<Self> {
        let mut text = |value: &JsValue| if value.is_undefined() { Ok(js_string!()) } else { value.to_string(context) };
        let (source, flags, regexes) = (text(source)?, text(flags)?, Regexes::of(context));
        if regexes.constructed.borrow().len() == KEPT_PATTERNS {
            regexes.constructed.take();
        }
        Ok(Self { pattern: compile_once(&regexes.constructed, source, flags)?, is_unseen: false })
    }

    fn with_flags(&self, flags: &JsValue, context: &mut Context) -> JsResult<Self> {
        if flags.is_undefined() {
            return Ok(self.clone());
        }
        let pattern = Rc::clone(&Self::new(&self.pattern.source.clone().into(), flags, context)?.pattern);
        Ok(Self { pattern, is_unseen: self.is_unseen })
    }

    fn into_object(self, prototype: Option<JsObject>, context: &Context) -> JsValue {
        let prototype = prototype.unwrap_or_else(|| context.intrinsics().constructors().regexp().prototype());
        let object = JsObject::new(context.root_shape(), prototype, self).upcast();
        let last_index = PropertyDescriptor::builder().value(0).writable(true).enumerable(false).configurable(false);
        object.insert_property(js_string!("lastIndex"), last_index);
        object.into()
    }
}

/// `None` for `RegExp.prototype`, whose getters must not throw.
fn pattern_of(this: &JsValue, context: &Context) -> JsResult<Option<Rc<Pattern>>> {
    match Regex::of(this) {
        Some(regex) => Ok(Some(Rc::clone(&regex.pattern))),
        None if this.as_object() == Some(context.intrinsics().constructors().regexp().prototype()) => Ok(None),
        None => Err(not_a_regex()),
    }
}

fn not_a_regex() -> boa_engine::JsError {
    type_error("a method of RegExp was used on something that is not one")
}

fn construct(new_target: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let (given, flags) = (arguments.get_or_undefined(0), arguments.get_or_undefined(1));
    let acts_as_a_regex = match given.as_object().map(|it| it.get(JsSymbol::r#match(), context)).transpose()? {
        Some(mark) if !mark.is_undefined() => mark.to_boolean(),
        _ => Regex::of(given).is_some(),
    };
    let like_a_regex = given.as_object().filter(|_| acts_as_a_regex);
    if let Some(regex) = like_a_regex.as_ref().filter(|_| new_target.is_undefined() && flags.is_undefined())
        && regex.get(js_string!("constructor"), context)?
            == context.intrinsics().constructors().regexp().constructor().into()
    {
        return Ok(given.clone());
    }
    let regex = match (Regex::of(given), like_a_regex) {
        (Some(regex), _) => regex.with_flags(flags, context)?,
        (None, Some(other)) => {
            let source = other.get(js_string!("source"), context)?;
            let flags = if flags.is_undefined() { other.get(js_string!("flags"), context)? } else { flags.clone() };
            Regex::new(&source, &flags, context)?
        }
        (None, None) => Regex::new(given, flags, context)?,
    };
    let prototype = new_target.as_object().map(|class| class.get(js_string!("prototype"), context)).transpose()?;
    Ok(regex.into_object(prototype.and_then(|it| it.as_object()), context))
}

fn recompile(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> Attempt {
    let (given, flags, object) =
        (arguments.get_or_undefined(0), arguments.get_or_undefined(1), this.to_object(context)?);
    let regex = match Regex::of(given) {
        Some(_) if !flags.is_undefined() => return Err(type_error("compile takes a regex or flags, not both")),
        Some(regex) => regex,
        None => Regex::new(given, flags, context)?,
    };
    *object.downcast_mut().ok_or_else(not_a_regex)? = regex;
    object.set(js_string!("lastIndex"), 0, true, context)?;
    Ok(Some(this.clone()))
}
