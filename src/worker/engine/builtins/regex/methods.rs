//! Matching. For a regex that the script has changed, Boa's general methods remain, and they call this `exec`.

use boa_engine::object::builtins::JsArray;
use boa_engine::{Context, JsArgs, JsObject, JsResult, JsString, JsSymbol, JsValue, js_string};

use super::pattern::units_of;
use super::{Regex, Regexes, not_a_regex};
use crate::worker::engine::builtins::strings::{Capture, Found, Replacement, array_of_slices, captured, split_limit};
use crate::worker::engine::patching::{self, Attempt, own_value, put};

pub fn install(prototype: &JsObject, context: &mut Context) -> JsResult<()> {
    patching::wrap(prototype, js_string!("exec"), context, |this, arguments, context| {
        Search::new(this, arguments, context)?.exec(context).map(Some)
    })?;
    patching::wrap(prototype, js_string!("test"), context, |this, arguments, context| {
        let Some(search) = Search::if_untouched(this, arguments, context)? else { return Ok(None) };
        Ok(Some(search.next(context)?.is_some().into()))
    })?;
    patching::wrap(prototype, JsSymbol::replace(), context, replace)?;
    patching::wrap(prototype, JsSymbol::r#match(), context, matches)?;
    patching::wrap(prototype, JsSymbol::split(), context, split)
}

/// A regex and a subject.
struct Search {
    object: JsObject,
    regex: Regex,
    subject: JsString,
}

impl Search {
    fn new(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<Self> {
        let (object, regex) = this.as_object().zip(Regex::of(this)).ok_or_else(not_a_regex)?;
        Ok(Self { object, regex, subject: arguments.get_or_undefined(0).to_string(context)? })
    }

    /// `None` if the script has changed how the regex matches.
    fn if_untouched(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<Option<Self>> {
        let Some(regex) = this.as_object().filter(JsObject::is::<Regex>) else { return Ok(None) };
        let class = context.intrinsics().constructors().regexp();
        let prototype = class.prototype();
        let inherits =
            |key, wanted: &JsObject| own_value(&prototype, key).and_then(|it| it.as_object()).as_ref() == Some(wanted);
        let is_untouched = regex.prototype().as_ref() == Some(&prototype)
            && inherits(js_string!("exec"), &Regexes::of(context).exec)
            && inherits(js_string!("constructor"), &class.constructor())
            && regex.borrow().shape().keys().len() == 1;
        is_untouched.then(|| Self::new(this, arguments, context)).transpose()
    }

    fn remember(&self, found: Option<&Found>, context: &Context) {
        if let Some(found) = found.filter(|_| !self.regex.is_unseen) {
            Regexes::of(context).last_match.replace((self.subject.clone(), found.clone()));
        }
    }

    fn set_last_index(&self, index: usize, context: &mut Context) -> JsResult<()> {
        self.object.set(js_string!("lastIndex"), index, true, context).map(drop)
    }

    /// One match. A global or sticky regex goes on from its `lastIndex`.
    fn next(&self, context: &mut Context) -> JsResult<Option<Found>> {
        let pattern = &self.regex.pattern;
        let last_index = self.object.get(js_string!("lastIndex"), context)?.to_length(context)?;
        let goes_on = pattern.has(b'g') || pattern.has(b'y');
        let start =
            usize::try_from(if goes_on { last_index } else { 0 }).ok().filter(|&start| start <= self.subject.len());
        let wide = Regexes::of(context).widen(&self.subject);
        let found = start.and_then(|start| pattern.find(&units_of(&wide), start, pattern.has(b'y')));
        self.remember(found.as_ref(), context);
        if goes_on {
            self.set_last_index(found.as_ref().map_or(0, |found| found.range.end), context)?;
        }
        Ok(found)
    }

    fn find_all(&self, sticks: bool, context: &Context) -> Vec<Found> {
        self.regex.pattern.find_all(&self.subject, sticks, || Regexes::of(context).widen(&self.subject))
    }

    /// The matches of a global regex, with its `lastIndex` left as a search to the end leaves it.
    fn all(&self, context: &mut Context) -> JsResult<Vec<Found>> {
        self.set_last_index(0, context)?;
        let all = self.find_all(self.regex.pattern.has(b'y'), context);
        self.remember(all.last(), context);
        Ok(all)
    }

    fn exec(&self, context: &mut Context) -> JsResult<JsValue> {
        let Some(found) = self.next(context)? else { return Ok(JsValue::null()) };
        let (result, groups) = describe(&found, context, |capture, _| captured(&self.subject, capture));
        put(&result, js_string!("index"), found.range.start);
        put(&result, js_string!("input"), self.subject.clone());
        put(&result, js_string!("groups"), groups);
        if self.regex.pattern.has(b'd') {
            let (indices, groups) = describe(&found, context, |capture, context| match capture {
                Some(range) => JsArray::from_iter([range.start.into(), range.end.into()], context).into(),
                None => JsValue::undefined(),
            });
            put(&indices, js_string!("groups"), groups);
            put(&result, js_string!("indices"), indices);
        }
        Ok(result.into())
    }
}

/// An array of the match and its captures, and an object of the named ones if there are any.
fn describe(
    found: &Found,
    context: &mut Context,
    show: impl Fn(&Capture, &mut Context) -> JsValue,
) -> (JsObject, JsValue) {
    let whole = Some(found.range.clone());
    let shown: Vec<_> = std::iter::once(&whole).chain(&found.captures).map(|it| show(it, context)).collect();
    let groups = (!found.named.is_empty()).then(JsObject::with_null_proto);
    for (groups, (name, capture)) in groups.iter().cycle().zip(&found.named) {
        put(groups, name.clone(), show(capture, context));
    }
    (JsArray::from_iter(shown, context).into(), groups.map(JsValue::from).unwrap_or_default())
}

fn replace(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> Attempt {
    let Some(search) = Search::if_untouched(this, arguments, context)? else { return Ok(None) };
    let replacement = match Replacement::of(arguments.get_or_undefined(1)) {
        Some(replacement) => replacement,
        None => Replacement::Template(arguments.get_or_undefined(1).to_string(context)?),
    };
    let found =
        if search.regex.pattern.has(b'g') { search.all(context)? } else { Vec::from_iter(search.next(context)?) };
    replacement.apply(&search.subject, &found, context).map(|replaced| Some(replaced.into()))
}

fn matches(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> Attempt {
    let Some(search) = Search::if_untouched(this, arguments, context)? else { return Ok(None) };
    if !search.regex.pattern.has(b'g') {
        return search.exec(context).map(Some);
    }
    let (all, subject) = (search.all(context)?, &search.subject);
    let texts = all.iter().map(|found| subject.slice(found.range.start, found.range.end).into());
    Ok(Some(if all.is_empty() { JsValue::null() } else { array_of_slices(texts.collect(), subject, context) }))
}

fn split(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> Attempt {
    let Some(limit) = split_limit(arguments.get_or_undefined(1)) else { return Ok(None) };
    let Some(search) = Search::if_untouched(this, arguments, context)? else { return Ok(None) };
    let (all, subject) = (search.find_all(false, context), &search.subject);

    let (mut pieces, mut start, mut last_seen) = (Vec::new(), 0, None);
    for found in all.iter().filter(|found| found.range.start < subject.len() || subject.is_empty()) {
        if pieces.len() >= limit {
            break;
        }
        last_seen = Some(found);
        // An empty match splits nothing at the start of the subject, or just after a separator.
        if found.range.end > start {
            pieces.push(subject.slice(start, found.range.start).into());
            pieces.extend(found.captures.iter().map(|capture| captured(subject, capture)));
            start = found.range.end;
        }
    }
    search.remember(last_seen, context);
    if !subject.is_empty() || all.is_empty() {
        pieces.push(subject.slice(start, subject.len()).into());
    }
    pieces.truncate(limit);
    Ok(Some(array_of_slices(pieces, subject, context)))
}
