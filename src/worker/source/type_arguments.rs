//! Telling a call with type arguments from two comparisons, which JavaScript takes `f<T>(x)` for.

use std::collections::HashSet;

use oxc_ast::AstKind;
use oxc_ast::ast::Program;
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

use super::sites::Sites;

/// Whether `typed`, the TypeScript reading of a valid script, has type arguments that would make no sense as
/// operands: those of a `new`, and those that name a class or something that the script does not declare.
pub fn are_meant(typed: &Program, script: &Sites) -> bool {
    let mut found = Found::default();
    found.visit_program(typed);
    let is_no_value = |name: &Span| {
        let binding = script.binding_of(*name, typed.source_text);
        binding.is_none_or(|binding| found.classes.contains(&binding.name))
    };
    found.after_new || found.names.iter().any(is_no_value)
}

#[derive(Default)]
struct Found {
    after_new: bool,
    names: Vec<Span>,
    classes: HashSet<Span>,
}

impl<'a> Visit<'a> for Found {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::NewExpression(it) => self.after_new |= it.type_arguments.is_some(),
            AstKind::Class(it) => self.classes.extend(it.id.as_ref().map(|id| id.span)),
            AstKind::TSTypeReference(it) => {
                self.names.extend(it.type_name.get_identifier_reference().map(|it| it.span))
            }
            AstKind::TSStringKeyword(_)
            | AstKind::TSNumberKeyword(_)
            | AstKind::TSBooleanKeyword(_)
            | AstKind::TSAnyKeyword(_)
            | AstKind::TSUnknownKeyword(_)
            | AstKind::TSObjectKeyword(_)
            | AstKind::TSBigIntKeyword(_)
            | AstKind::TSNeverKeyword(_) => self.names.push(node.span()),
            _ => {}
        }
    }
}
