//! Regex methods. They use the matcher that Boa uses, and only the loop around it is new.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use boa_engine::builtins::regexp::RegExp;
use boa_engine::property::PropertyDescriptor;
use boa_engine::string::{CodePoint, JsStr, JsStrVariant};
use boa_engine::{Context, JsArgs, JsObject, JsResult, JsString, JsSymbol, JsValue, NativeFunction, js_string};

use super::replacement::{Found, Replacement, captured};
use super::{Attempt, array_of_slices, occurrences, split_limit};
use crate::worker::engine::prelude;

/// Copying a shorter subject for each match costs less than remembering it.
const LONG_SUBJECT: usize = 256;
const KEPT_SUBJECTS: usize = 4;
const KEPT_MATCHERS: usize = 256;

struct Regexes {
    boa_exec: JsObject,
    our_exec: JsObject,
    /// By source and flags.
    matchers: RefCell<HashMap<(JsString, JsString), Rc<Matcher>>>,
    /// Recent one-byte subjects and their two-byte copies, the latest first.
    widened: RefCell<VecDeque<(JsString, JsString)>>,
}

pub fn install(context: &mut Context) -> JsResult<()> {
    let prototype = context.intrinsics().constructors().regexp().prototype();
    let boa_exec = prelude::wrap(&prototype, js_string!("exec"), context, exec)?;
    let our_exec = prelude::method(&prototype, js_string!("exec"), context)?;
    context.insert_data(Rc::new(Regexes { boa_exec, our_exec, matchers: <_>::default(), widened: <_>::default() }));
    prelude::wrap(&prototype, JsSymbol::replace(), context, replace)?;
    prelude::wrap(&prototype, JsSymbol::r#match(), context, match_all)?;
    prelude::wrap(&prototype, JsSymbol::split(), context, split)?;
    mend_source(&prototype, context);
    Ok(())
}

/// Boa's getter puts a backslash before every slash, even one that has its own, which changes the pattern.
fn mend_source(prototype: &JsObject, context: &Context) {
    let property = prototype.borrow().properties().get(&js_string!("source").into());
    let Some(boa_source) = property.and_then(|it| it.get()?.as_object()) else { return };
    let get = NativeFunction::from_copy_closure_with_captures(
        |this, _, boa_source: &JsObject, context| {
            let units = boa_source.call(this, &[], context)?.to_string(context)?.to_vec();
            let (mut source, mut is_escaped, mut in_class) = (Vec::new(), false, false);
            for (index, &unit) in units.iter().enumerate() {
                match u8::try_from(unit) {
                    Ok(b'\\') if units.get(index + 1) == Some(&b'/'.into()) => continue,
                    Ok(b'/') if !is_escaped && !in_class => source.push(b'\\'.into()),
                    Ok(bracket @ (b'[' | b']')) if !is_escaped => in_class = bracket == b'[',
                    _ => {}
                }
                is_escaped = !is_escaped && unit == u16::from(b'\\');
                source.push(unit);
            }
            Ok(js_string!(&source[..]).into())
        },
        boa_source,
    );
    let property = PropertyDescriptor::builder().get(get.to_js_function(context.realm())).set(JsValue::undefined());
    prototype.insert_property(js_string!("source"), property.enumerable(false).configurable(true));
}

impl Regexes {
    fn of(context: &Context) -> Rc<Self> {
        Rc::clone(context.get_data().expect("installed with the prelude"))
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

    fn matcher(&self, source: JsString, flags: JsString) -> Option<Rc<Matcher>> {
        let (mut matchers, key) = (self.matchers.borrow_mut(), (source, flags));
        if let Some(matcher) = matchers.get(&key) {
            return Some(Rc::clone(matcher));
        }
        if matchers.len() == KEPT_MATCHERS {
            matchers.clear();
        }
        let matcher = Rc::new(Matcher::compile(&key.0, &key.1)?);
        matchers.insert(key, Rc::clone(&matcher));
        Some(matcher)
    }

    /// The regex, unless the script has changed how it matches.
    fn untouched(&self, this: &JsValue, context: &mut Context) -> JsResult<Option<JsObject>> {
        let Some(regex) = this.as_object().filter(JsObject::is::<RegExp>) else { return Ok(None) };
        let class = context.intrinsics().constructors().regexp();
        let (constructor, prototype) = (class.constructor(), class.prototype());
        let inherits = |key: JsString, wanted: &JsObject| {
            let property = prototype.borrow().properties().get(&key.into());
            property.and_then(|it| it.value()?.as_object()).as_ref() == Some(wanted)
        };
        let is_untouched = regex.prototype().as_ref() == Some(&prototype)
            && inherits(js_string!("exec"), &self.our_exec)
            && inherits(js_string!("constructor"), &constructor)
            && regex.own_property_keys(context)?.len() == 1;
        Ok(is_untouched.then_some(regex))
    }

    fn matcher_of(&self, regex: &JsObject, context: &mut Context) -> JsResult<Option<Rc<Matcher>>> {
        Ok(self.matcher(text_of(regex, "source", context)?, text_of(regex, "flags", context)?))
    }

    /// To fail at one place, Boa searches all the rest, and a lexer fails several times a token.
    fn fails_where_it_sticks(&self, regex: &JsObject, subject: &JsString, context: &mut Context) -> JsResult<bool> {
        let start = regex.get(js_string!("lastIndex"), context)?.as_number().map(|start| start as usize);
        let Some(start) = start.filter(|&start| start < subject.len()) else { return Ok(false) };
        // This matches at once: one unit if the regex matches there, and otherwise nothing.
        let probe = js_string!(&js_string!("(?="), &text_of(regex, "source", context)?, &js_string!(")[^]|"));
        let probe = self.matcher(probe, text_of(regex, "flags", context)?);
        Ok(probe.and_then(|probe| probe.find(&units_of(subject), start)).is_some_and(|found| found.range.is_empty()))
    }
}

fn text_of(regex: &JsObject, property: &str, context: &mut Context) -> JsResult<JsString> {
    regex.get(JsString::from(property), context)?.to_string(context)
}

fn has_flag(regex: &JsObject, flag: &str, context: &mut Context) -> JsResult<bool> {
    Ok(regex.get(JsString::from(flag), context)?.to_boolean())
}

struct Matcher {
    regex: regress::Regex,
    is_unicode: bool,
    /// Set when the pattern is plain text, which is far quicker to look for.
    literal: Option<JsString>,
}

impl Matcher {
    fn compile(source: &JsString, flags: &JsString) -> Option<Self> {
        let has = |flag| flags.contains(flag);
        let is_unicode = has(b'u') || has(b'v');
        let options = regress::Flags {
            icase: has(b'i'),
            multiline: has(b'm'),
            dot_all: has(b's'),
            unicode: has(b'u'),
            unicode_sets: has(b'v'),
            ..regress::Flags::default()
        };
        let pattern: Vec<u32> = if is_unicode {
            source.code_points().map(CodePoint::as_u32).collect()
        } else {
            source.iter().map(u32::from).collect()
        };
        let is_plain = |unit| u8::try_from(unit).is_ok_and(|byte| !br"\^$.*+?()[]{}|".contains(&byte));
        let literal = (!options.icase && source.iter().all(is_plain)).then(|| source.clone());
        Some(Self { regex: regress::Regex::from_unicode(pattern.into_iter(), options).ok()?, is_unicode, literal })
    }

    fn find(&self, units: &[u16], start: usize) -> Option<Found> {
        let found = if self.is_unicode {
            self.regex.find_from_utf16(units, start).next()
        } else {
            self.regex.find_from_ucs2(units, start).next()
        }?;
        let named = found.named_groups().map(|(name, capture)| (JsString::from(name), capture)).collect();
        Some(Found { range: found.range, captures: found.captures, named })
    }

    /// Every match that a global search finds.
    fn find_all(&self, subject: &JsString, regexes: &Regexes) -> Vec<Found> {
        if let Some(literal) = &self.literal {
            return occurrences(subject.as_str(), literal.as_str(), 0).map(Found::plain).collect();
        }
        let wide = regexes.widen(subject);
        let (units, mut all, mut start) = (units_of(&wide), Vec::new(), 0);
        while start <= units.len()
            && let Some(found) = self.find(&units, start)
        {
            start = found.range.end;
            if found.range.is_empty() {
                start += if self.is_unicode && start < units.len() {
                    wide.code_point_at(start).code_unit_count()
                } else {
                    1
                };
            }
            all.push(found);
        }
        all
    }
}

fn units_of(text: &JsString) -> Cow<'_, [u16]> {
    match text.variant() {
        JsStrVariant::Utf16(units) => Cow::Borrowed(units),
        JsStrVariant::Latin1(_) => Cow::Owned(text.to_vec()),
    }
}

/// Boa's own `exec` on a subject that it need not copy. `test`, `matchAll` and the rest call this.
fn exec(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> Attempt {
    let Some(subject) = arguments.get_or_undefined(0).as_string().filter(|it| it.len() >= LONG_SUBJECT) else {
        return Ok(None);
    };
    let regexes = Regexes::of(context);
    let wide = regexes.widen(&subject);
    if let Some(regex) = regexes.untouched(this, context)?
        && has_flag(&regex, "sticky", context)?
        && regexes.fails_where_it_sticks(&regex, &wide, context)?
    {
        regex.set(js_string!("lastIndex"), 0, true, context)?;
        return Ok(Some(JsValue::null()));
    }
    regexes.boa_exec.call(this, &[wide.into()], context).map(Some)
}

/// The matches of a global regex, with its `lastIndex` left as a search to the end leaves it.
fn search_globally(this: &JsValue, subject: &JsString, context: &mut Context) -> JsResult<Option<Vec<Found>>> {
    let regexes = Regexes::of(context);
    let Some(regex) = regexes.untouched(this, context)? else { return Ok(None) };
    if !has_flag(&regex, "global", context)? || has_flag(&regex, "sticky", context)? {
        return Ok(None);
    }
    let Some(matcher) = regexes.matcher_of(&regex, context)? else { return Ok(None) };
    regex.set(js_string!("lastIndex"), 0, true, context)?;
    Ok(Some(matcher.find_all(subject, &regexes)))
}

fn replace(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> Attempt {
    let subject = arguments.get_or_undefined(0).as_string();
    let Some((subject, replacement)) = subject.zip(Replacement::of(arguments.get_or_undefined(1))) else {
        return Ok(None);
    };
    let Some(matches) = search_globally(this, &subject, context)? else { return Ok(None) };
    replacement.apply(&subject, &matches, context).map(|replaced| Some(replaced.into()))
}

fn match_all(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> Attempt {
    let Some(subject) = arguments.get_or_undefined(0).as_string() else { return Ok(None) };
    let Some(matches) = search_globally(this, &subject, context)? else { return Ok(None) };
    let texts = matches.iter().map(|found| subject.slice(found.range.start, found.range.end).into());
    Ok(Some(if matches.is_empty() { JsValue::null() } else { array_of_slices(texts.collect(), &subject, context) }))
}

fn split(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> Attempt {
    let subject = arguments.get_or_undefined(0).as_string().filter(|subject| !subject.is_empty());
    let Some((subject, limit)) = subject.zip(split_limit(arguments.get_or_undefined(1))) else { return Ok(None) };
    let regexes = Regexes::of(context);
    let Some(regex) = regexes.untouched(this, context)? else { return Ok(None) };
    let Some(matcher) = regexes.matcher_of(&regex, context)? else { return Ok(None) };

    let (mut pieces, mut start) = (Vec::new(), 0);
    for found in matcher.find_all(&subject, &regexes) {
        // An empty match splits nothing at either end of the subject, or just after a separator.
        if found.range.end > start && found.range.start < subject.len() {
            pieces.push(subject.slice(start, found.range.start).into());
            pieces.extend(found.captures.iter().map(|capture| captured(&subject, capture)));
            start = found.range.end;
        }
    }
    pieces.push(subject.slice(start, subject.len()).into());
    pieces.truncate(limit);
    Ok(Some(array_of_slices(pieces, &subject, context)))
}
