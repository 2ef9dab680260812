//! Looking ahead in the tree.

use std::collections::HashMap;

use oxc_ast::AstKind;
use oxc_ast::ast::{ArrowFunctionExpression, Function, StaticBlock};
use oxc_ast_visit::Visit;
use oxc_span::GetSpan;
use oxc_syntax::scope::ScopeFlags;

/// The nodes that `visit` reaches without going into a function.
pub fn own_nodes<'a>(visit: impl FnOnce(&mut Nodes<'a>)) -> impl Iterator<Item = AstKind<'a>> {
    let mut nodes = Nodes(Vec::new());
    visit(&mut nodes);
    nodes.0.into_iter()
}

pub struct Nodes<'a>(Vec<AstKind<'a>>);

impl<'a> Visit<'a> for Nodes<'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        self.0.push(node);
    }

    fn visit_function(&mut self, _: &Function<'a>, _: ScopeFlags) {}

    fn visit_arrow_function_expression(&mut self, _: &ArrowFunctionExpression<'a>) {}

    fn visit_static_block(&mut self, _: &StaticBlock<'a>) {}
}

/// The names that a pattern or a declaration binds.
pub fn bound_names<'a>(node: &impl oxc_ecmascript::BoundNames<'a>) -> Vec<&'a str> {
    let mut names = Vec::new();
    node.bound_names(&mut |it| names.push(it.name.as_str()));
    names
}

/// The names that a loop's head or a list of parameters binds, and may use before they have a value.
pub fn used_too_early<'a>(visit: impl FnOnce(&mut Nodes<'a>)) -> Vec<&'a str> {
    let (mut first_uses, mut declared) = (HashMap::new(), Vec::new());
    for node in own_nodes(visit) {
        let pattern = match node {
            AstKind::IdentifierReference(it) => {
                first_uses.entry(it.name.as_str()).or_insert(it.span.start);
                continue;
            }
            AstKind::VariableDeclarator(it) => &it.id,
            AstKind::FormalParameter(it) => &it.pattern,
            AstKind::CatchParameter(it) => &it.pattern,
            AstKind::BindingRestElement(it) => &it.argument,
            _ => continue,
        };
        declared.extend(bound_names(pattern).into_iter().map(|name| (name, node.span().end)));
    }
    declared.retain(|(name, end)| first_uses.get(name).is_some_and(|used| used < end));
    declared.into_iter().map(|(name, _)| name).collect()
}
