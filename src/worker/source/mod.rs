//! Turns the submitted text into a program for the engine, and leads errors back to that text.
//!
//! The text is parsed with oxc and patched into plain JavaScript with markers, which is then lowered. It is never
//! reprinted, so every byte of the program has a known origin.

mod entry;
mod envelope;
mod explain;
mod imports;
mod lowering;
mod markers;
mod patch;
mod rewrite;
mod sites;
mod type_arguments;
mod typescript;

use std::sync::Arc;

use oxc_allocator::Allocator;
use oxc_ast::ast::Program as Tree;
use oxc_parser::{ParseOptions, Parser, ParserReturn};
use oxc_span::SourceType;

pub use self::explain::{Explanation, Position, code_frame, is_about_iteration, is_about_nothing, is_nameless, locate};
pub use self::lowering::{RegexLiteral, Setting, TextRange, lower};
pub use self::markers::{Check, Shape, Usage};
use self::patch::Patch;
use self::rewrite::Origins;
use self::sites::Sites;
use super::advice;

/// The number by which a [`TextRange`] names the cell's own text.
pub const CELL_TEXT: usize = 0;

/// A cell that is ready to run.
pub struct Program {
    /// A script whose value is a function. Given the three functions that [`markers`] call, that
    /// one returns the cell as an async function.
    pub code: String,
    /// What each call of the `check` marker is about, by its number.
    pub checks: Vec<Check>,
    pub regexes: Vec<RegexLiteral>,
    pub warning: Option<String>,
    submitted: Arc<str>,
    /// Where the code lies in the submitted text. Offsets within this module count from there.
    body: std::ops::Range<usize>,
    /// Plain JavaScript with the markers in it, before it was lowered.
    marked: String,
    /// From `code` to `marked`, and from there to the body.
    origins: [Origins; 2],
    sites: Sites,
}

/// Something that is wrong with a script, and its offset in the submitted text.
#[derive(Debug, PartialEq)]
pub struct Mistake {
    pub message: String,
    pub offset: Option<usize>,
}

impl Mistake {
    fn at(offset: u32, message: impl Into<String>) -> Self {
        Self { message: message.into(), offset: Some(offset as usize) }
    }
}

pub fn prepare(submitted: &Arc<str>) -> Result<Program, Mistake> {
    let envelope = envelope::open(submitted);
    let (text, start) = (&submitted[envelope.body.clone()], envelope.body.start);
    if let Some(advice) = advice::for_declared_language(envelope.language) {
        return Err(Mistake { message: format!("SyntaxError: {advice}"), offset: Some(start) });
    }
    let rebase = |mistake: Mistake| Mistake { offset: mistake.offset.map(|offset| start + offset), ..mistake };

    let allocator = Allocator::default();
    let prefers_types = matches!(envelope.language, "ts" | "typescript");
    let (tree, sites) = parse(&allocator, text, prefers_types).map_err(rebase)?;
    refuse_what_boa_would_not(&sites, text).map_err(rebase)?;
    let mut patch = Patch::default();
    let entry = entry::arrange(&tree, &sites, &mut patch).map_err(rebase)?;
    if tree.source_type.is_typescript() {
        typescript::erase(&tree, &mut patch).map_err(rebase)?;
    }
    let checks = markers::place(&tree, &sites, &mut patch);

    // The text parsed on its own, so its brackets balance and it cannot close this wrapper.
    let strict = if tree.has_use_strict_directive() { "'use strict';" } else { "" };
    let head =
        format!("(function({}){{let {};return async function(){{{strict}\n", markers::PARAMETERS, markers::SCRATCH);
    let (marked, origins) = patch.apply(&head, text, &format!("\n;{}}}}})", entry.epilogue));
    let lowered = lower(&marked, CELL_TEXT, Setting::Script).map_err(|Mistake { message, offset }| {
        let offset = offset.and_then(|offset| origins.of(offset)).unwrap_or(0);
        rebase(Mistake::at(offset, format!("SyntaxError: {message}")))
    })?;
    Ok(Program {
        code: lowered.code,
        checks,
        regexes: lowered.regexes,
        warning: entry.warning,
        submitted: Arc::clone(submitted),
        body: envelope.body,
        marked,
        origins: [lowered.origins, origins],
        sites,
    })
}

fn first_mistake(parsed: &ParserReturn) -> Option<Mistake> {
    let error = parsed.diagnostics.first()?;
    let label = error.labels.iter().find(|label| label.primary()).or(error.labels.first());
    Some(Mistake::at(label.map_or(0, |label| label.offset()), error.message.as_ref()))
}

fn refuse_what_boa_would_not(sites: &Sites, text: &str) -> Result<(), Mistake> {
    if let Some(name) = sites.redeclared(text) {
        return Err(Mistake::at(
            name.start,
            format!("SyntaxError: {} has already been declared", name.source_text(text)),
        ));
    }
    let unsupported = "SyntaxError: `using` is not supported. Use `const`, and clean up in `finally`.";
    sites.using.map_or(Ok(()), |using| Err(Mistake::at(using.start, unsupported)))
}

/// JavaScript is tried first, because some of it, such as `a < b > (c)`, means another thing in TypeScript.
fn parse<'a>(allocator: &'a Allocator, text: &'a str, prefers_types: bool) -> Result<(Tree<'a>, Sites), Mistake> {
    let parse_as = |language: SourceType| {
        let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
        let parsed = Parser::new(allocator, text, language.with_module(true)).with_options(options).parse();
        if let Some(mistake) = first_mistake(&parsed) {
            return Err(mistake);
        }
        let sites = Sites::of(&parsed.program);
        Ok((parsed.program, sites))
    };
    match parse_as(SourceType::mjs()) {
        Ok(script) if prefers_types => Ok(parse_as(SourceType::ts()).unwrap_or(script)),
        Ok(script) if script.1.may_pass_types() => {
            let typed = parse_as(SourceType::ts()).ok();
            Ok(typed.filter(|(tree, _)| type_arguments::are_meant(tree, &script.1)).unwrap_or(script))
        }
        Ok(script) => Ok(script),
        Err(as_script) => parse_as(SourceType::ts()).map_err(|as_typed| {
            // The reading that got further is the one that was meant.
            let Mistake { message, offset } = if as_typed.offset > as_script.offset { as_typed } else { as_script };
            let advice = advice::for_unparsed(text).map(|advice| format!("\n{advice}")).unwrap_or_default();
            Mistake { message: format!("SyntaxError: {message}{advice}"), offset }
        }),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PIECES: &str = "a|é|😀|1|'é'|`|```|~~~|#!|\u{feff}|\n|\r\n|\u{2028}| |;|,|.b|?.b|!|?|:|=|/|(|)|()|[0]|{|}|{}|...|<T>|\
        => | as T|: T|await |async |return |throw |const |let {a}=|function f()|class A|enum E{A,B=|export |default |\
        abstract |private |implements I|constructor(|this|try{}catch|for(x of |type T=|declare |/*c*/|//";

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default()
        })]

        #[test]
        fn any_text_is_a_placed_mistake_or_a_program_that_is_one_function(
            pieces in prop::collection::vec(prop::sample::select(PIECES.split('|').collect::<Vec<_>>()), 0..7),
        ) {
            let submitted: Arc<str> = pieces.concat().into();
            match prepare(&submitted) {
                Err(mistake) => prop_assert!(code_frame(&submitted, mistake.offset.unwrap()).ends_with('^')),
                Ok(program) => {
                    let allocator = Allocator::default();
                    let parsed = Parser::new(&allocator, &program.code, SourceType::script()).parse();
                    prop_assert!(parsed.diagnostics.is_empty() && parsed.program.body.len() == 1, "{}", program.code);
                }
            }
        }
    }
}
