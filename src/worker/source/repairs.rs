//! Additions to a script that keep its meaning where Boa 0.22 would compile it wrongly.

use std::collections::HashSet;

use oxc_ast::AstKind;
use oxc_ast::ast::{
    BreakStatement, ForInStatement, IdentifierReference, Program, SimpleAssignmentTarget, UpdateExpression,
};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

use super::markers::marked;
use super::patch::Patch;

/// Boa keeps the iterators of a function's loops on a stack. A labelled `break`, or a throw out of a
/// `for…in`, leaves one there, and the loop around it then goes on with the wrong iterator.
///
/// These additions enclose the others, so they are placed first.
pub fn mend_loops(tree: &Program, patch: &mut Patch) {
    let mut exits = HashSet::new();
    walk(tree, |node, ancestors| match node {
        AstKind::BreakStatement(it) => break_by_continuing(it, ancestors, &mut exits, patch),
        AstKind::ForInStatement(it) if within_function(ancestors).any(iterates) => {
            iterate_over_keys(it, tree.source_text, patch);
        }
        _ => {}
    });
}

/// Boa works on a local variable in its own register, where it should work on a copy.
///
/// The markers enclose these additions, so they are placed last.
pub fn mend_variables(tree: &Program, patch: &mut Patch) {
    walk(tree, |node, ancestors| match node {
        AstKind::IdentifierReference(it) if ancestors.last().is_some_and(|parent| assigns(parent, it)) => {
            copy_left_operands(it, ancestors, patch);
        }
        AstKind::UpdateExpression(it) if !it.prefix && !is_discarded(it.span, ancestors) => {
            convert_before_update(it, patch);
        }
        _ => {}
    });
}

/// `continue` does close the iterators that it passes. So the outermost loop that the `break` would
/// pass is put in a loop of one round, the `break` continues that, and the real one comes after it.
fn break_by_continuing(it: &BreakStatement, ancestors: &[AstKind], exits: &mut HashSet<String>, patch: &mut Patch) {
    let Some(label) = it.label.as_ref().map(|label| label.name) else { return };
    let is_label = |node: &AstKind| matches!(node, AstKind::LabeledStatement(_));
    let is_target = |node: &AstKind| matches!(node, AstKind::LabeledStatement(it) if it.label.name == label);
    let Some(target) = ancestors.iter().rposition(is_target) else { return };
    let Some(labelled) = (target..ancestors.len()).find(|&at| !is_label(&ancestors[at])) else { return };
    let Some(passed) = (labelled + 1..ancestors.len()).find(|&at| iterates(&ancestors[at])) else { return };
    let own_labels = ancestors[..passed].iter().rev().take_while(|node| is_label(node));
    let span = own_labels.last().unwrap_or(&ancestors[passed]).span();

    let exit = format!("$cg${}${label}", span.start);
    if exits.insert(exit.clone()) {
        let open = format!(marked!("{0}$ended:{{{0}:do{{"), exit);
        patch.wrap_statement(span, open, format!(marked!(";break {}$ended}}while(0);break {}}}"), exit, label));
    }
    patch.wrap(it.span, format!(marked!("{{continue {};"), exit), marked!("}"), it.span.start);
}

/// Makes it a `for…of`. Nothing may be taken out of the text, so `in` stays as a property's name.
fn iterate_over_keys(it: &ForInStatement, text: &str, patch: &mut Patch) {
    let (left, right) = (it.left.span(), it.right.span());
    if Span::new(left.end, right.start).source_text(text).trim() == "in" {
        let keys = marked!(" of(function*(_,object){for(const key in object)yield key})(''.");
        patch.wrap(Span::new(left.end, right.end), keys, marked!(")"), right.start);
        patch.wrap(right, marked!(",("), marked!(")"), right.start);
    }
}

/// In `s !== (s = next)`, Boa reads the first `s` last. In brackets it is read in its turn.
fn copy_left_operands(assigned: &IdentifierReference, ancestors: &[AstKind], patch: &mut Patch) {
    for node in within_function(ancestors) {
        if let AstKind::BinaryExpression(binary) = node
            && let left = binary.left.get_inner_expression()
            && left.is_specific_id(&assigned.name)
        {
            patch.wrap(left.span(), marked!("("), marked!(")"), left.span().start);
        }
    }
}

/// The value of `n++` is a number even if `n` held a string. Two negations convert it, and keep a BigInt.
fn convert_before_update(it: &UpdateExpression, patch: &mut Patch) {
    if let SimpleAssignmentTarget::AssignmentTargetIdentifier(variable) = &it.argument {
        patch.wrap(it.span, format!(marked!("({0}=- -{0},"), variable.name), marked!(")"), it.span.start);
    }
}

fn iterates(node: &AstKind) -> bool {
    matches!(node, AstKind::ForOfStatement(_) | AstKind::ForInStatement(_))
}

/// Errs towards yes, which costs one copy.
fn assigns(parent: &AstKind, name: &IdentifierReference) -> bool {
    match parent {
        AstKind::AssignmentExpression(it) => it.left.span() == name.span,
        AstKind::UpdateExpression(_) | AstKind::TSNonNullExpression(_) | AstKind::TSAsExpression(_) => true,
        AstKind::ArrayAssignmentTarget(_) | AstKind::AssignmentTargetRest(_) => true,
        AstKind::AssignmentTargetPropertyIdentifier(_) | AstKind::AssignmentTargetPropertyProperty(_) => true,
        parent => matches!(parent, AstKind::AssignmentTargetWithDefault(_)),
    }
}

fn is_discarded(value: Span, ancestors: &[AstKind]) -> bool {
    match ancestors {
        [.., AstKind::ForStatement(it)] => it.update.as_ref().is_some_and(|update| update.span() == value),
        // A statement at the top level may be the cell's result.
        nested => matches!(nested, [_, _, .., AstKind::ExpressionStatement(_)]),
    }
}

fn within_function<'n, 'a>(ancestors: &'n [AstKind<'a>]) -> impl Iterator<Item = &'n AstKind<'a>> {
    ancestors.iter().rev().take_while(|node| !node.is_function_like())
}

/// Shows `visit` each node with its ancestors, the outermost first.
fn walk<'a>(tree: &Program<'a>, visit: impl FnMut(AstKind<'a>, &[AstKind<'a>])) {
    struct Walker<'a, F>(F, Vec<AstKind<'a>>);

    impl<'a, F: FnMut(AstKind<'a>, &[AstKind<'a>])> Visit<'a> for Walker<'a, F> {
        fn enter_node(&mut self, node: AstKind<'a>) {
            self.0(node, &self.1);
            self.1.push(node);
        }

        fn leave_node(&mut self, _: AstKind<'a>) {
            self.1.pop();
        }
    }
    Walker(visit, Vec::new()).visit_program(tree);
}
