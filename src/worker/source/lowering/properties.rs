//! Keeps code away from Boa's inline cache, and from shapes that forget attributes.
//!
//! The cache behind `a.b`, and behind a global's name, goes on using a slot after the object or its prototype has
//! changed, and stores an array's `length` without dropping elements. `a["b"]` has no cache.

use std::collections::HashSet;

use oxc_ast::AstKind;
use oxc_ast::ast::{
    ChainElement, Expression, IdentifierReference, MemberExpression, Program, StaticMemberExpression,
    TaggedTemplateExpression,
};
use oxc_ast_visit::Visit;
use oxc_span::GetSpan;

use super::{Lowerer, Setting};

impl<'a> Lowerer<'a> {
    pub(super) fn member(&mut self, it: &StaticMemberExpression<'a>) {
        self.visit_expression(&it.object);
        self.named_key(it);
    }

    fn named_key(&mut self, it: &StaticMemberExpression<'a>) {
        self.out.copy_to(it.object.span().end);
        self.out.skip_to(it.property.span.start);
        self.write(format!("{}[\"{}\"]", if it.optional { "?." } else { "" }, it.property.name));
        self.out.skip_to(it.span.end);
    }

    /// Objects share a shape, and Boa makes the shape for one that loses a property by adding the others again.
    /// That is slow, and gives them the attributes that they first had.
    pub(super) fn delete(&mut self, target: &Expression<'a>) {
        let member = match target.without_parentheses() {
            // Brackets in the middle of a chain would cut it short.
            Expression::ChainExpression(chain) if !matches!(chain.expression, ChainElement::CallExpression(_)) => {
                chain.expression.as_member_expression().filter(|last| last.optional())
            }
            other => other.as_member_expression(),
        };
        let Some(member) = member.filter(|it| !it.object().is_super()) else { return self.visit_expression(target) };
        self.wrap(" $cg$unshare(", member.object(), ")");
        match member {
            MemberExpression::StaticMemberExpression(it) => self.named_key(it),
            MemberExpression::ComputedMemberExpression(it) => self.visit_expression(&it.expression),
            MemberExpression::PrivateFieldExpression(_) => {}
        }
    }

    /// Boa calls the tag of ``(a.b)`…` `` without its object.
    pub(super) fn tagged_template(&mut self, it: &TaggedTemplateExpression<'a>) {
        match it.tag.without_parentheses() {
            tag if tag.is_member_expression() && tag.span() != it.tag.span() => self.replace(it.tag.span(), |this| {
                this.write(" ");
                this.place_expression(tag);
            }),
            _ => self.visit_expression(&it.tag),
        }
        self.visit_expressions(&it.quasi.expressions);
    }

    pub(super) fn is_global(&self, name: &str) -> bool {
        let is_special = ["undefined", "arguments", "eval"].contains(&name);
        self.declared.as_ref().is_some_and(|declared| !is_special && !declared.contains(name))
    }

    pub(super) fn read_global(&mut self, it: &IdentifierReference) {
        self.replace(it.span, |this| this.write(format!("($cg$global(\"{}\"))", it.name)));
    }
}

/// `None` where globals are left to the cache: the text does not reach the global object to redefine one, or it has
/// variables that its declarations do not show.
pub fn declared_names<'a>(tree: &Program<'a>, setting: Setting) -> Option<HashSet<&'a str>> {
    struct Declared<'a>(Option<HashSet<&'a str>>);

    impl<'a> Visit<'a> for Declared<'a> {
        fn enter_node(&mut self, node: AstKind<'a>) {
            match node {
                AstKind::BindingIdentifier(it) if let Some(names) = &mut self.0 => drop(names.insert(it.name.as_str())),
                AstKind::CallExpression(it) if it.callee.is_specific_id("eval") => self.0 = None,
                AstKind::WithStatement(_) => self.0 = None,
                _ => {}
            }
        }
    }
    if setting != Setting::Script || !tree.source_text.contains("globalThis") {
        return None;
    }
    let mut declared = Declared(Some(HashSet::new()));
    declared.visit_program(tree);
    declared.0
}
