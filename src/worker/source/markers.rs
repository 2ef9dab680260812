//! Additions to a script that let an error name its place. None changes what the script computes.
//!
//! Boa records a position for calls, property reads and assignments, and for nothing else. So:
//!
//! - an expression that can fail elsewhere is assigned to a scratch variable, which gives it one;
//! - a value that is about to be iterated, destructured, thrown or awaited passes through `check`;
//! - a function that may recurse calls `depth`, since Boa's own limit cannot be caught or placed;
//! - a `catch` hands its error to `caught`, which names things in the message and lets no limit be caught.

use oxc_ast::AstKind;
use oxc_ast::ast::{
    ArrowFunctionBody, BindingPattern, CatchClause, ChainElement, Expression, FunctionBody, MemberExpression, Program,
    Statement, UnaryOperator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use super::patch::Patch;
use super::sites::Sites;

pub const PARAMETERS: &str = "$cg$check,$cg$depth,$cg$caught";
pub const SCRATCH: &str = "$cg$";
/// Every addition lies between these two, so that a function's text can be shown without it.
/// The space keeps a division sign before it from becoming a line comment.
const BRACKETS: [&str; 2] = [" /*$cg<*/", "/*>$cg*/"];

macro_rules! marked {
    ($code:literal) => {
        concat!(" /*$cg<*/", $code, "/*>$cg*/")
    };
}

/// What a value must be like for the code that receives it.
pub enum Shape {
    /// An object pattern, with the patterns nested under its keys.
    Object(Vec<Part>),
    /// An array pattern, a spread or a `for…of`.
    Iterable(Vec<Part>),
}

pub struct Part {
    pub key: String,
    pub offset: u32,
    pub shape: Shape,
    pub has_default: bool,
}

pub struct Check {
    pub value: Span,
    pub usage: Usage,
}

pub enum Usage {
    TakenApart(Shape),
    Thrown,
    Awaited,
}

pub fn place(tree: &Program, sites: &Sites, patch: &mut Patch) -> Vec<Check> {
    let mut marker = Marker { text: tree.source_text, sites, patch, checks: Vec::new(), ancestors: Vec::new() };
    marker.visit_program(tree);
    marker.checks
}

pub fn without_markers(code: &str) -> String {
    let mut pieces = code.split(BRACKETS[0]);
    let first = pieces.next().unwrap_or_default();
    std::iter::once(first).chain(pieces.map(|piece| piece.split_once(BRACKETS[1]).map_or("", |it| it.1))).collect()
}

struct Marker<'p, 'a> {
    text: &'p str,
    sites: &'p Sites,
    patch: &'p mut Patch,
    checks: Vec<Check>,
    ancestors: Vec<AstKind<'a>>,
}

impl Marker<'_, '_> {
    fn give_position(&mut self, span: Span, origin: u32) {
        self.patch.wrap(span, marked!("($cg$="), marked!(")"), origin);
    }

    fn check(&mut self, value: &Expression, usage: Usage) {
        let (span, number) = (value.span(), self.checks.len());
        self.patch.wrap(span, format!(marked!("$cg$check({},("), number), marked!("))"), span.start);
        self.checks.push(Check { value: span, usage });
    }

    /// A marker may put a bracket at the start of the next line, which would continue this one.
    fn end_statement(&mut self, span: Span) {
        if !span.source_text(self.text).ends_with(';') {
            self.patch.end_statement(span.end, marked!(";"));
        }
    }

    fn limit_depth(&mut self, body: &FunctionBody) {
        self.patch
            .insert(body.directives.last().map_or(body.span.start + 1, |last| last.span.end), marked!("$cg$depth();"));
    }

    fn pass_on_error(&mut self, clause: &CatchClause) {
        let start = clause.body.span.start;
        match clause.param.as_ref().map(|it| it.pattern.get_identifier_name()) {
            Some(Some(name)) => self.patch.insert(start + 1, format!(marked!("$cg$caught({});"), name)),
            Some(None) => {}
            None => {
                self.patch.wrap(clause.body.span, marked!("($cg$error){$cg$caught($cg$error);"), marked!("}"), start)
            }
        }
    }

    /// Whether brackets around `span` would cut an optional chain short.
    fn continues_a_chain(&self, span: Span) -> bool {
        let mut outward = self.ancestors.iter().rev().take_while(|it| it.span().start == span.start);
        outward.any(|it| matches!(it, AstKind::ChainExpression(_)))
    }

    /// Whether the parent needs a reference here, and not a value: `delete a?.b` and `(a?.b)()`.
    fn needs_a_reference(&self, span: Span) -> bool {
        let is_transparent = |it: &&AstKind| {
            use AstKind::{ParenthesizedExpression, TSAsExpression, TSNonNullExpression, TSSatisfiesExpression};
            matches!(
                it,
                ParenthesizedExpression(_) | TSAsExpression(_) | TSNonNullExpression(_) | TSSatisfiesExpression(_)
            )
        };
        match self.ancestors.iter().rev().find(|it| !is_transparent(it)) {
            Some(AstKind::UnaryExpression(parent)) => parent.operator == UnaryOperator::Delete,
            Some(AstKind::CallExpression(parent)) => parent.callee.span().contains_inclusive(span),
            parent => matches!(parent, Some(AstKind::TaggedTemplateExpression(_))),
        }
    }
}

/// Sparing these a marker keeps the commonest cells quick to compile.
fn is_always_there(object: &Expression) -> bool {
    object.is_literal()
        || ["tools", "console", "JSON", "Math", "Object", "Promise"].iter().any(|it| object.is_specific_id(it))
}

/// Such a call always settles, and its error has a place already.
fn is_tool_call(value: &Expression) -> bool {
    let Expression::CallExpression(call) = value else { return false };
    call.callee.as_member_expression().is_some_and(|method| method.object().is_specific_id("tools"))
}

/// Where the property of a member expression starts.
fn property_offset(member: &MemberExpression) -> u32 {
    member.static_property_info().map_or(member.object().span().end, |(name, _)| name.start)
}

fn shape_of(pattern: &BindingPattern) -> Option<Shape> {
    let part = |key: String, pattern: &BindingPattern| {
        let (inner, has_default) = match pattern {
            BindingPattern::AssignmentPattern(it) => (&it.left, true),
            _ => (pattern, false),
        };
        Some(Part { key, offset: pattern.span().start, shape: shape_of(inner)?, has_default })
    };
    match pattern {
        BindingPattern::ObjectPattern(it) => {
            let parts = it.properties.iter().filter_map(|it| part(it.key.static_name()?.into_owned(), &it.value));
            Some(Shape::Object(parts.collect()))
        }
        BindingPattern::ArrayPattern(it) => {
            let parts = it.elements.iter().enumerate().filter_map(|(index, it)| part(index.to_string(), it.as_ref()?));
            Some(Shape::Iterable(parts.collect()))
        }
        _ => None,
    }
}

impl<'a> Visit<'a> for Marker<'_, 'a> {
    fn visit_statement(&mut self, it: &Statement<'a>) {
        use Statement::{ExportDeclaration, ExpressionStatement, ReturnStatement, ThrowStatement, VariableDeclaration};
        if matches!(
            it,
            ExpressionStatement(_)
                | VariableDeclaration(_)
                | ReturnStatement(_)
                | ThrowStatement(_)
                | ExportDeclaration(_)
        ) {
            self.end_statement(it.span());
        }
        walk::walk_statement(self, it);
    }

    fn enter_node(&mut self, kind: AstKind<'a>) {
        match kind {
            AstKind::Directive(it) => self.end_statement(it.span),
            AstKind::PropertyDefinition(it) => self.end_statement(it.span),
            // Looking up a method, unlike reading a property, has no position.
            AstKind::CallExpression(it) if !self.continues_a_chain(it.span) => {
                if let Some(method) = it.callee.get_inner_expression().as_member_expression()
                    && !is_always_there(method.object())
                {
                    self.give_position(it.span, property_offset(method));
                }
            }
            AstKind::ChainExpression(it) if !self.needs_a_reference(it.span) => {
                let last = match &it.expression {
                    ChainElement::CallExpression(call) => call.callee.as_member_expression(),
                    other => other.as_member_expression(),
                };
                self.give_position(it.span, last.map_or(it.span.start, property_offset));
            }
            AstKind::BinaryExpression(it)
                if it.operator.is_relational() || it.left.is_big_int_literal() || it.right.is_big_int_literal() =>
            {
                self.give_position(it.span, it.span.start);
            }

            AstKind::VariableDeclarator(it) if let (Some(shape), Some(value)) = (shape_of(&it.id), &it.init) => {
                self.check(value, Usage::TakenApart(shape));
            }
            AstKind::ForOfStatement(it) => self.check(&it.right, Usage::TakenApart(Shape::Iterable(Vec::new()))),
            // Spreading `undefined` into an object is allowed.
            AstKind::SpreadElement(it) if !matches!(self.ancestors.last(), Some(AstKind::ObjectExpression(_))) => {
                self.check(&it.argument, Usage::TakenApart(Shape::Iterable(Vec::new())));
            }
            AstKind::ThrowStatement(it) if !matches!(it.argument, Expression::NewExpression(_)) => {
                self.check(&it.argument, Usage::Thrown);
            }
            AstKind::AwaitExpression(it) if !is_tool_call(&it.argument) => self.check(&it.argument, Usage::Awaited),

            AstKind::Function(it) if self.sites.recursive.contains(&it.span) => {
                it.body.iter().for_each(|body| self.limit_depth(body));
            }
            AstKind::ArrowFunctionExpression(it) if self.sites.recursive.contains(&it.span) => match &it.body {
                ArrowFunctionBody::FunctionBody(body) => self.limit_depth(body),
                body => self.patch.wrap(body.span(), marked!("($cg$depth(),"), marked!(")"), body.span().start),
            },
            AstKind::CatchClause(it) => self.pass_on_error(it),
            _ => {}
        }
        self.ancestors.push(kind);
    }

    fn leave_node(&mut self, _: AstKind<'a>) {
        self.ancestors.pop();
    }
}
