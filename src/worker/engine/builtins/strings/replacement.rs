//! The second argument of `replace`: a template with `$` patterns, or a function.

use std::ops::Range;

use boa_engine::string::JsStr;
use boa_engine::{Context, JsObject, JsResult, JsString, JsValue};

pub type Capture = Option<Range<usize>>;

/// One match.
#[derive(Clone)]
pub struct Found {
    pub range: Range<usize>,
    pub captures: Vec<Capture>,
    pub named: Vec<(JsString, Capture)>,
}

impl Found {
    pub fn plain(range: Range<usize>) -> Self {
        Self { range, captures: Vec::new(), named: Vec::new() }
    }
}

pub fn captured(subject: &JsString, capture: &Capture) -> JsValue {
    capture.as_ref().map_or(JsValue::undefined(), |range| subject.slice(range.start, range.end).into())
}

pub enum Replacement {
    Template(JsString),
    Function(JsObject),
}

enum Piece<'a> {
    Literal(JsStr<'a>),
    Whole,
    Before,
    After,
    Numbered(usize),
    Named(JsStr<'a>),
}

impl Replacement {
    pub fn of(argument: &JsValue) -> Option<Self> {
        argument.as_string().map(Self::Template).or_else(|| argument.as_callable().map(Self::Function))
    }

    /// `matches` are in order, do not overlap, and come from one pattern.
    pub fn apply(&self, subject: &JsString, matches: &[Found], context: &mut Context) -> JsResult<JsString> {
        let Some(first) = matches.first() else { return Ok(subject.clone()) };
        let text = subject.as_str();
        Ok(match self {
            Self::Template(template) => {
                let pieces = parse(template.as_str(), first.captures.len(), !first.named.is_empty());
                splice(text, matches, |index, parts| {
                    parts.extend(pieces.iter().filter_map(|it| it.expand(text, &matches[index])))
                })
            }
            Self::Function(function) => {
                let results = matches.iter().map(|found| call(function, subject, found, context));
                let results: Vec<_> = results.collect::<JsResult<_>>()?;
                splice(text, matches, |index, parts| parts.push(results[index].as_str()))
            }
        })
    }
}

fn splice<'a>(subject: JsStr<'a>, matches: &[Found], mut fill: impl FnMut(usize, &mut Vec<JsStr<'a>>)) -> JsString {
    let (mut parts, mut copied) = (Vec::with_capacity(2 * matches.len() + 1), 0);
    for (index, found) in matches.iter().enumerate() {
        parts.push(subject.get_expect(copied..found.range.start));
        fill(index, &mut parts);
        copied = found.range.end;
    }
    parts.push(subject.get_expect(copied..subject.len()));
    JsString::concat_array(&parts)
}

fn call(function: &JsObject, subject: &JsString, found: &Found, context: &mut Context) -> JsResult<JsString> {
    let mut arguments = vec![subject.slice(found.range.start, found.range.end).into()];
    arguments.extend(found.captures.iter().map(|capture| captured(subject, capture)));
    arguments.extend([found.range.start.into(), subject.clone().into()]);
    if !found.named.is_empty() {
        let groups = JsObject::with_null_proto();
        for (name, capture) in &found.named {
            groups.create_data_property(name.clone(), captured(subject, capture), context)?;
        }
        arguments.push(groups.into());
    }
    function.call(&JsValue::undefined(), &arguments, context)?.to_string(context)
}

/// The standard's GetSubstitution, split into reading the template once and filling it for each match.
fn parse(template: JsStr<'_>, captures: usize, has_names: bool) -> Vec<Piece<'_>> {
    let at = |index: usize| template.get(index).and_then(|unit| char::from_u32(unit.into()));
    let digit = |index| at(index).and_then(|it| it.to_digit(10)).map(|digit| digit as usize);
    let is_capture = |number: &usize| (1..=captures).contains(number);
    // The piece that the `$` before `index` starts, and where that piece ends.
    let pattern = |index: usize| match at(index)? {
        '$' => Some((Piece::Literal(template.get_expect(index..index + 1)), index + 1)),
        '&' => Some((Piece::Whole, index + 1)),
        '`' => Some((Piece::Before, index + 1)),
        '\'' => Some((Piece::After, index + 1)),
        '<' if has_names => {
            let end = (index..template.len()).find(|&end| at(end) == Some('>'))?;
            Some((Piece::Named(template.get_expect(index + 1..end)), end + 1))
        }
        _ => match digit(index + 1).map(|second| Some(digit(index)? * 10 + second)) {
            Some(Some(number)) if number <= captures => {
                Some((Piece::Numbered(Some(number).filter(is_capture)?), index + 2))
            }
            _ => Some((Piece::Numbered(digit(index).filter(is_capture)?), index + 1)),
        },
    };

    let (mut pieces, mut literal_from) = (Vec::new(), 0);
    for index in 0..template.len() {
        if index >= literal_from
            && at(index) == Some('$')
            && let Some((piece, end)) = pattern(index + 1)
        {
            pieces.extend([Piece::Literal(template.get_expect(literal_from..index)), piece]);
            literal_from = end;
        }
    }
    pieces.push(Piece::Literal(template.get_expect(literal_from..template.len())));
    pieces
}

impl<'a> Piece<'a> {
    fn expand(&self, subject: JsStr<'a>, found: &Found) -> Option<JsStr<'a>> {
        let range = match self {
            Self::Literal(text) => return Some(*text),
            Self::Whole => found.range.clone(),
            Self::Before => 0..found.range.start,
            Self::After => found.range.end..subject.len(),
            Self::Numbered(number) => found.captures[number - 1].clone()?,
            Self::Named(name) => found.named.iter().find(|(group, _)| group.as_str() == *name)?.1.clone()?,
        };
        Some(subject.get_expect(range))
    }
}
