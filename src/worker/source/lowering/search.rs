//! Looking ahead in the tree.

use oxc_ast::AstKind;
use oxc_ast::ast::{ArrowFunctionExpression, Function, StaticBlock};
use oxc_ast_visit::Visit;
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
