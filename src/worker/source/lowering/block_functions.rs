//! Functions that are declared in a block.
//!
//! Outside strict mode such a function is also a `var` of the function around it. Boa assigns it to the wrong
//! variable if that function has a default, and makes the `var` in strict mode too. So a `let` around the block stops
//! Boa from doing either, and a setter does it by hand.

use oxc_ast::AstKind;
use oxc_ast::ast::{BlockStatement, Expression, ForStatementInit, ForStatementLeft, Function, Statement};
use oxc_ast_visit::Visit;
use oxc_span::Span;
use oxc_syntax::scope::ScopeFlags;

use super::Lowerer;
use super::functions::Receiver;
use super::search::bound_names;

impl<'a> Lowerer<'a> {
    pub(super) fn block(&mut self, it: &BlockStatement<'a>) {
        let functions = names(&it.body);
        if functions.is_empty() {
            return self.visit_statements(&it.body);
        }
        self.insert(it.span.start, format!("{{let {};", functions.join(",")));
        self.visit_statements(&it.body);
        self.insert(it.span.end, "}");
    }

    pub(super) fn function_declaration(&mut self, it: &Function<'a>) {
        let Some(hoisted) = self.body.hoisted.iter().find(|hoisted| hoisted.span == it.span).copied() else {
            return self.function(it, it.span, Receiver::default());
        };
        let (name, setter) = (hoisted.name, hoisted.setter(self.number));
        let (open, close) = if hoisted.is_a_branch { (format!("{{let {name};{{"), "}}") } else { <_>::default() };
        self.insert(it.span.start, open);
        self.function(it, it.span, Receiver::default());
        self.insert(it.span.end, format!("{setter}({name});{close}"));
    }

    /// The statements of a function, or of the whole text, whose `parameters` are in [`super::functions::Body`].
    pub(super) fn statements_of_a_body(&mut self, statements: &[Statement<'a>]) {
        if !self.is_strict {
            let mut taken = lexical_names(statements, false);
            taken.extend(&self.body.parameters);
            let mut finder = Finder { ancestors: Vec::new(), taken, found: Vec::new() };
            statements.iter().for_each(|statement| finder.visit_statement(statement));
            self.body.hoisted = finder.found;
        }
        if let Some(first) = statements.first() {
            for hoisted in self.body.hoisted.clone() {
                let (name, setter) = (hoisted.name, hoisted.setter(self.number));
                let declarations = format!("var {name}={name};const {setter}=$cg$given=>{name}=$cg$given;");
                self.insert(oxc_span::GetSpan::span(first).start, declarations);
            }
        }
        statements.iter().for_each(|statement| self.visit_statement(statement));
    }
}

/// A function in a block that is a `var` too.
#[derive(Clone, Copy)]
pub struct Hoisted<'a> {
    name: &'a str,
    span: Span,
    /// As in `if (x) function f() {}`, where the block is not written.
    is_a_branch: bool,
}

impl Hoisted<'_> {
    fn setter(&self, text_number: usize) -> String {
        format!("$cg$hoist{text_number}_{}", self.span.start)
    }
}

/// The plain functions among `statements`, each once.
pub fn names<'t, 'a: 't>(statements: impl IntoIterator<Item = &'t Statement<'a>>) -> Vec<&'a str> {
    let mut names = Vec::new();
    for statement in statements {
        if let Statement::FunctionDeclaration(function) = statement
            && let Some(name) = plain_name(function).filter(|name| !names.contains(name))
        {
            names.push(name);
        }
    }
    names
}

fn plain_name<'a>(function: &Function<'a>) -> Option<&'a str> {
    function.name().filter(|_| !function.generator && !function.r#async).map(|name| name.as_str())
}

fn lexical_names<'t, 'a: 't>(
    statements: impl IntoIterator<Item = &'t Statement<'a>>,
    in_a_block: bool,
) -> Vec<&'a str> {
    let names = |statement: &Statement<'a>| match statement {
        Statement::VariableDeclaration(it) if it.kind.is_lexical() => bound_names(&**it),
        Statement::ClassDeclaration(it) => bound_names(&**it),
        // Against the standard, Node lets one plain function be hoisted past another.
        Statement::FunctionDeclaration(it) if in_a_block && plain_name(it).is_none() => bound_names(&**it),
        _ => Vec::new(),
    };
    statements.into_iter().flat_map(names).collect()
}

/// The names with which a `var` inside `node` would clash.
fn names_in_scope_of<'a>(node: &AstKind<'a>) -> Vec<&'a str> {
    let of_head = |head: &ForStatementLeft<'a>| match head {
        ForStatementLeft::VariableDeclaration(it) if it.kind.is_lexical() => bound_names(&**it),
        _ => Vec::new(),
    };
    match node {
        AstKind::BlockStatement(it) => lexical_names(&it.body, true),
        AstKind::SwitchStatement(it) => lexical_names(it.cases.iter().flat_map(|case| &case.consequent), true),
        AstKind::ForInStatement(it) => of_head(&it.left),
        AstKind::ForOfStatement(it) => of_head(&it.left),
        AstKind::ForStatement(it) => match &it.init {
            Some(ForStatementInit::VariableDeclaration(it)) if it.kind.is_lexical() => bound_names(&**it),
            _ => Vec::new(),
        },
        AstKind::CatchClause(it) => match &it.param {
            Some(it) if it.pattern.is_destructuring_pattern() => bound_names(&it.pattern),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

struct Finder<'a> {
    ancestors: Vec<AstKind<'a>>,
    taken: Vec<&'a str>,
    found: Vec<Hoisted<'a>>,
}

impl<'a> Visit<'a> for Finder<'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        self.ancestors.push(node);
    }

    fn leave_node(&mut self, _: AstKind<'a>) {
        self.ancestors.pop();
    }

    fn visit_expression(&mut self, _: &Expression<'a>) {}

    fn visit_class(&mut self, _: &oxc_ast::ast::Class<'a>) {}

    fn visit_function(&mut self, it: &Function<'a>, _: ScopeFlags) {
        let (outer, is_a_branch) = match &self.ancestors[..] {
            [outer @ .., AstKind::BlockStatement(_)] | [outer @ .., _, AstKind::SwitchCase(_)] => (outer, false),
            [outer @ .., AstKind::IfStatement(_)] => (outer, true),
            _ => return,
        };
        let is_free =
            |name: &&str| !self.taken.contains(name) && !outer.iter().any(|it| names_in_scope_of(it).contains(name));
        if let Some(name) = plain_name(it).filter(is_free) {
            self.found.push(Hoisted { name, span: it.span, is_a_branch });
        }
    }
}
