//! An index of the places in a script where an error can arise.

use std::collections::{HashMap, HashSet};

use oxc_ast::AstKind;
use oxc_ast::ast::{
    BinaryExpression, BinaryOperator, BindingPattern, Expression, ForStatementLeft, MemberExpression, Program,
    PropertyKey, UnaryOperator, VariableDeclarationKind,
};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

/// `object.property` or `object[property]`.
pub struct Access {
    /// Holds the position that Boa gives when this access fails.
    pub reach: Span,
    pub object: Span,
    pub property: Span,
    pub is_write: bool,
}

pub struct CallSite {
    /// Holds the position that Boa gives when this call fails.
    pub reach: Span,
    pub callee: Span,
    /// Where to point.
    pub shown_at: u32,
}

pub struct Binding {
    pub name: Span,
    pub scope: Span,
    /// For `let`, `const` and `class`: where it gets its value.
    pub ready_at: Option<u32>,
}

#[derive(Default)]
pub struct Sites {
    pub accesses: Vec<Access>,
    pub calls: Vec<CallSite>,
    /// Each use of a name, but for `typeof name`, which cannot fail.
    pub references: Vec<Span>,
    pub bindings: Vec<Binding>,
    pub functions: Vec<Span>,
    /// Destructuring in parameters and in loop heads, where no marker fits.
    pub patterns: Vec<Span>,
    /// The functions that may call themselves, as far as their names show.
    pub recursive: HashSet<Span>,
    /// The first `using` declaration, which Boa parses but cannot run.
    pub using: Option<Span>,
    may_pass_types: bool,
}

impl Sites {
    pub fn of(tree: &Program) -> Self {
        let mut indexer = Indexer::default();
        indexer.visit_program(tree);
        let may_pass_types = indexer.closers.iter().any(|start| tree.source_text[*start as usize..].starts_with('('));
        Self { recursive: indexer.recursive_functions(), may_pass_types, ..indexer.sites }
    }

    /// Whether this JavaScript could also be read as a call with type arguments, as `new Set<Date>(list)` can.
    pub fn may_pass_types(&self) -> bool {
        self.may_pass_types
    }

    pub fn mentions(&self, name: &str, text: &str) -> impl Iterator<Item = Span> {
        self.references.iter().copied().filter(move |span| span.source_text(text) == name)
    }

    /// The declaration that a reference means.
    pub fn binding_of(&self, reference: Span, text: &str) -> Option<&Binding> {
        let name = reference.source_text(text);
        let visible = |it: &&Binding| it.scope.contains_inclusive(reference) && it.name.source_text(text) == name;
        self.bindings.iter().filter(visible).min_by_key(|binding| binding.scope.size())
    }

    /// A `let`, `const` or `class` whose name is taken. At the top of a function, Boa lets that pass.
    pub fn redeclared(&self, text: &str) -> Option<Span> {
        let mut seen = HashMap::new();
        let again = self.bindings.iter().find(|binding| {
            let earlier = seen.insert((binding.name.source_text(text), binding.scope), binding.ready_at);
            earlier.is_some_and(|earlier| earlier.or(binding.ready_at).is_some())
        });
        again.map(|binding| binding.name)
    }

    /// The innermost function around `offset`, or `None` at the top level.
    pub fn function_at(&self, offset: u32) -> Option<Span> {
        self.functions.iter().copied().rfind(|function| (function.start..function.end).contains(&offset))
    }
}

#[derive(Default)]
struct Indexer<'a> {
    sites: Sites,
    ancestors: Vec<AstKind<'a>>,
    /// The named functions that are being visited.
    callers: Vec<(&'a str, Span)>,
    named: Vec<(&'a str, Span)>,
    /// The names that the functions of each name use.
    uses: HashMap<&'a str, Vec<&'a str>>,
    /// Where the operand after each `>` begins.
    closers: Vec<u32>,
}

impl<'a> Indexer<'a> {
    fn access(&mut self, object: &Expression, property: Span, whole: Span) {
        let is_write = match self.ancestors.last() {
            Some(AstKind::AssignmentExpression(assignment)) => assignment.left.span() == whole,
            parent => matches!(parent, Some(AstKind::UpdateExpression(_))),
        };
        let reach = match self.ancestors.last() {
            Some(parent) if is_write => Span::new(parent.span().start, whole.end),
            _ => Span::new(object.span().end, whole.end),
        };
        self.sites.accesses.push(Access { reach, object: object.span(), property, is_write });
    }

    fn call(&mut self, callee: &Expression, whole: Span, is_new: bool) {
        let method = callee.as_member_expression().and_then(MemberExpression::static_property_info);
        let (start, shown_at) = match method {
            Some((name, _)) if !is_new => (name.start, name.start),
            _ => (callee.span().end, whole.start),
        };
        let reach = if is_new { whole } else { Span::new(start, whole.end) };
        self.sites.calls.push(CallSite { reach, callee: callee.span(), shown_at });
    }

    fn bind(&mut self, name: Span) {
        let mut outward = self.ancestors.iter().rev().skip_while(|it| is_part_of_a_pattern(it));
        let mut bind_within = |scope: Span| self.sites.bindings.push(Binding { name, scope, ready_at: None });
        let (is_var, ready_at) = match outward.next() {
            Some(AstKind::VariableDeclarator(declarator)) => match outward.next() {
                Some(AstKind::VariableDeclaration(it)) if it.kind == VariableDeclarationKind::Var => (true, None),
                _ => (false, Some(declarator.span.end)),
            },
            Some(AstKind::Class(it)) if it.is_expression() => return bind_within(it.span),
            // Its own name lies outside its body, which may declare the name again.
            Some(AstKind::Function(it)) if it.is_expression() => return bind_within(it.span.expand_right(1)),
            Some(AstKind::FormalParameter(_) | AstKind::FormalParameterRest(_)) => {
                // Past the list of parameters is their function, or a function's type.
                return bind_within(outward.nth(1).map_or(name, GetSpan::span));
            }
            Some(
                AstKind::ImportSpecifier(_) | AstKind::ImportDefaultSpecifier(_) | AstKind::ImportNamespaceSpecifier(_),
            ) => (false, Some(0)),
            Some(AstKind::Class(class)) => (false, Some(class.span.end)),
            Some(AstKind::Function(_) | AstKind::CatchParameter(_) | AstKind::TSEnumDeclaration(_)) => (false, None),
            _ => return,
        };
        let scope = outward.find(|it| match it {
            AstKind::Program(_) | AstKind::Function(_) | AstKind::ArrowFunctionExpression(_) => true,
            AstKind::StaticBlock(_) | AstKind::TSModuleBlock(_) | AstKind::TSGlobalDeclaration(_) => true,
            AstKind::BlockStatement(_) | AstKind::CatchClause(_) | AstKind::SwitchStatement(_) => !is_var,
            AstKind::ForStatement(_) | AstKind::ForInStatement(_) | AstKind::ForOfStatement(_) => !is_var,
            _ => false,
        });
        self.sites.bindings.push(Binding { name, scope: scope.map_or(name, GetSpan::span), ready_at });
    }

    fn function(&mut self, span: Span, own_name: Option<&'a str>) {
        self.sites.functions.push(span);
        let given_name = match self.ancestors.last() {
            Some(AstKind::VariableDeclarator(it)) => it.id.get_identifier_name().map(|name| name.as_str()),
            Some(AstKind::MethodDefinition(it)) => key_name(&it.key),
            Some(AstKind::ObjectProperty(it)) => key_name(&it.key),
            _ => None,
        };
        if let Some(name) = own_name.or(given_name) {
            self.callers.push((name, span));
            self.named.push((name, span));
        }
    }

    fn note_use(&mut self, name: &'a str) {
        if let Some(&(caller, _)) = self.callers.last() {
            self.uses.entry(caller).or_default().push(name);
        }
    }

    /// Notes `> (b)`, which is how `f<T>(b)` ends when it is read as JavaScript.
    fn comparison(&mut self, it: &BinaryExpression<'a>) {
        use BinaryOperator::{GreaterThan, ShiftRight, ShiftRightZeroFill};
        if matches!(it.operator, GreaterThan | ShiftRight | ShiftRightZeroFill) {
            self.closers.push(it.right.span().start);
        }
    }

    /// Drops the functions that use no other until none is left to drop. Keeping too many costs
    /// only a little speed, so the rounds are bounded.
    fn recursive_functions(&self) -> HashSet<Span> {
        let mut left: HashSet<&str> = self.uses.keys().copied().collect();
        for _ in 0..16 {
            let before = std::mem::take(&mut left);
            left.extend(before.iter().filter(|name| self.uses[*name].iter().any(|used| before.contains(used))));
            if left.len() == before.len() {
                break;
            }
        }
        self.named.iter().filter(|(name, _)| left.contains(name)).map(|&(_, span)| span).collect()
    }
}

fn key_name<'a>(key: &PropertyKey<'a>) -> Option<&'a str> {
    match key {
        PropertyKey::StaticIdentifier(identifier) => Some(identifier.name.as_str()),
        _ => None,
    }
}

fn is_part_of_a_pattern(kind: &AstKind) -> bool {
    use AstKind::{ArrayPattern, AssignmentPattern, BindingProperty, BindingRestElement, ObjectPattern};
    matches!(
        kind,
        ObjectPattern(_) | ArrayPattern(_) | BindingProperty(_) | AssignmentPattern(_) | BindingRestElement(_)
    )
}

impl<'a> Visit<'a> for Indexer<'a> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        match kind {
            AstKind::StaticMemberExpression(it) => {
                self.access(&it.object, it.property.span, it.span);
                if matches!(it.object, Expression::ThisExpression(_)) {
                    self.note_use(it.property.name.as_str());
                }
            }
            AstKind::ComputedMemberExpression(it) => self.access(&it.object, it.expression.span(), it.span),
            AstKind::CallExpression(it) => self.call(&it.callee, it.span, false),
            AstKind::NewExpression(it) => self.call(&it.callee, it.span, true),
            AstKind::IdentifierReference(it) => match self.ancestors.last() {
                Some(AstKind::UnaryExpression(parent)) if parent.operator == UnaryOperator::Typeof => {}
                _ => {
                    self.sites.references.push(it.span);
                    self.note_use(it.name.as_str());
                }
            },
            AstKind::VariableDeclaration(it) if it.kind.is_using() => {
                self.sites.using = self.sites.using.or(Some(it.span))
            }
            AstKind::BindingIdentifier(it) => self.bind(it.span),
            AstKind::Function(it) => self.function(it.span, it.name().map(|name| name.as_str())),
            AstKind::ArrowFunctionExpression(it) => self.function(it.span, None),
            AstKind::BinaryExpression(it) => self.comparison(it),
            AstKind::FormalParameter(it) if it.pattern.is_destructuring_pattern() => {
                self.sites.patterns.push(it.pattern.span());
            }
            AstKind::ForOfStatement(it) if let ForStatementLeft::VariableDeclaration(head) = &it.left => {
                let patterns = head.declarations.iter().map(|it| &it.id).filter(|id| id.is_destructuring_pattern());
                self.sites.patterns.extend(patterns.map(BindingPattern::span));
            }
            _ => {}
        }
        self.ancestors.push(kind);
    }

    fn leave_node(&mut self, kind: AstKind<'a>) {
        self.ancestors.pop();
        if kind.is_function_like() {
            self.callers.pop_if(|(_, span)| *span == kind.span());
        }
    }
}
