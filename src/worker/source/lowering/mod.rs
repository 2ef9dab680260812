//! Rewrites JavaScript so that Boa is given only constructs that it runs correctly.
//!
//! All code passes through here: a cell, the prelude, and what `eval` and `Function` are given. Each file below
//! names the faults that it removes, and `fixtures/engine/faults.txt` shows each of them in Boa as it is published.
//!
//! The output calls functions whose names start with `$cg$`. They are in `engine/support`.

mod block_functions;
mod classes;
mod functions;
mod jumps;
mod loops;
mod operators;
mod patterns;
mod properties;
mod search;
mod variables;

use std::collections::HashSet;

use oxc_allocator::Allocator;
use oxc_ast::ast::{self, Expression, Statement};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::Parser;
use oxc_span::{GetSpan, SourceType, Span};
use oxc_syntax::scope::ScopeFlags;

use self::classes::PrivateName;
pub use self::functions::TextRange;
use self::functions::{Body, Receiver};
use super::Mistake;
use super::rewrite::{Origins, Rewrite};

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Script,
    /// Code for a direct `eval`, which sees the variables around the call.
    Eval {
        is_strict: bool,
    },
    /// The script must not see that this code runs, so its regexes leave `RegExp.$1` alone.
    Prelude,
}

pub struct Lowered {
    pub code: String,
    pub origins: Origins,
    /// The engine no longer sees these as literals, so the caller must refuse one that does not compile.
    pub regexes: Vec<RegexLiteral>,
}

pub struct RegexLiteral {
    pub pattern: String,
    pub flags: String,
    pub offset: u32,
}

/// `number` stands for `text` in each [`TextRange`] that the code holds.
pub fn lower(text: &str, number: usize, setting: Setting) -> Result<Lowered, Mistake> {
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, text, SourceType::script()).parse();
    if let Some(mistake) = super::first_mistake(&parsed) {
        return Err(mistake);
    }
    let tree = &parsed.program;
    let mut lowerer = Lowerer {
        text,
        number,
        setting,
        out: Rewrite::new("", text),
        regexes: Vec::new(),
        names_made: 0,
        is_strict: tree.has_use_strict_directive() || setting == Setting::Eval { is_strict: true },
        body: Body::default(),
        receiver: Receiver::default(),
        renamed: Vec::new(),
        private_names: Vec::new(),
        declared: properties::declared_names(tree, setting),
        discarded: Span::default(),
    };
    lowerer.visit_directives(&tree.directives);
    lowerer.statements_of_a_body(&tree.body);
    let (code, origins) = lowerer.out.finish("");
    Ok(Lowered { code, origins, regexes: lowerer.regexes })
}

/// Copies the text as it walks the tree, and writes something else for the nodes that need it.
struct Lowerer<'a> {
    text: &'a str,
    number: usize,
    setting: Setting,
    out: Rewrite<'a>,
    regexes: Vec<RegexLiteral>,
    names_made: u32,
    is_strict: bool,
    body: Body<'a>,
    receiver: Receiver,
    /// The parameters that go by another name while their list is written.
    renamed: Vec<&'a str>,
    /// Those of the classes around this place, the outermost first.
    private_names: Vec<PrivateName<'a>>,
    /// Every name that the text declares, if the others are to be read from the global object by hand.
    declared: Option<HashSet<&'a str>>,
    /// The expression whose value nothing uses.
    discarded: Span,
}

impl<'a> Lowerer<'a> {
    fn write(&mut self, text: impl AsRef<str>) {
        self.out.write(text.as_ref());
    }

    fn insert(&mut self, offset: u32, text: impl AsRef<str>) {
        self.out.copy_to(offset);
        self.write(text);
    }

    /// Puts what `write` writes in place of the text at `span`.
    fn replace(&mut self, span: Span, write: impl FnOnce(&mut Self)) {
        self.out.copy_to(span.start);
        write(self);
        self.out.skip_to(span.end);
    }

    /// Writes the text at `span` here, wherever it stood. `visit` lowers what is in it.
    fn place(&mut self, span: Span, visit: impl FnOnce(&mut Self)) {
        self.out.skip_to(span.start);
        visit(self);
        self.out.copy_to(span.end);
    }

    fn place_expression(&mut self, expression: &Expression<'a>) {
        self.place(expression.span(), |this| this.visit_expression(expression));
    }

    fn place_statement(&mut self, statement: &Statement<'a>) {
        self.place(statement.span(), |this| this.visit_statement(statement));
    }

    /// Leaves `expression` where it is, between `open` and `close`.
    fn wrap(&mut self, open: &str, expression: &Expression<'a>, close: &str) {
        self.insert(expression.span().start, open);
        self.visit_expression(expression);
        self.insert(expression.span().end, close);
    }

    /// The next line may now start with a bracket, which would continue a statement that has no semicolon.
    fn end_statement(&mut self, span: Span) {
        if !span.source_text(self.text).ends_with(';') {
            self.insert(span.end, ";");
        }
    }

    /// A number that makes a variable's or a label's name unique.
    fn fresh_number(&mut self) -> u32 {
        self.names_made += 1;
        self.names_made
    }
}

/// Hands nodes of each kind to a method of [`Lowerer`].
macro_rules! lower_with {
    ($($visit:ident: $node:ident => $method:ident,)*) => {
        $(fn $visit(&mut self, it: &ast::$node<'a>) {
            self.$method(it);
        })*
    };
}

impl<'a> Visit<'a> for Lowerer<'a> {
    lower_with! {
        visit_block_statement: BlockStatement => block,
        visit_switch_statement: SwitchStatement => switch,
        visit_labeled_statement: LabeledStatement => labelled,
        visit_break_statement: BreakStatement => break_statement,
        visit_continue_statement: ContinueStatement => continue_statement,
        visit_return_statement: ReturnStatement => return_statement,
        visit_try_statement: TryStatement => try_statement,
        visit_for_of_statement: ForOfStatement => for_of,
        visit_for_in_statement: ForInStatement => for_in,
        visit_variable_declaration: VariableDeclaration => declarators,
        visit_private_in_expression: PrivateInExpression => private_in,
        visit_array_pattern: ArrayPattern => array_pattern,
        visit_array_assignment_target: ArrayAssignmentTarget => array_target,
        visit_formal_parameter: FormalParameter => parameter,
        visit_assignment_pattern: AssignmentPattern => binding_with_default,
        visit_object_pattern: ObjectPattern => object_pattern,
        visit_object_assignment_target: ObjectAssignmentTarget => object_target,
        visit_arrow_function_expression: ArrowFunctionExpression => arrow,
        visit_class: Class => class,
        visit_object_property: ObjectProperty => object_property,
        visit_static_member_expression: StaticMemberExpression => member,
        visit_call_expression: CallExpression => call,
        visit_import_expression: ImportExpression => import,
        visit_tagged_template_expression: TaggedTemplateExpression => tagged_template,
        visit_template_literal: TemplateLiteral => template,
        visit_reg_exp_literal: RegExpLiteral => regex,
        visit_unary_expression: UnaryExpression => unary,
        visit_binary_expression: BinaryExpression => binary,
        visit_update_expression: UpdateExpression => update,
        visit_assignment_expression: AssignmentExpression => assignment,
    }

    fn visit_statement(&mut self, it: &Statement<'a>) {
        match it {
            Statement::ForStatement(_) | Statement::WhileStatement(_) | Statement::DoWhileStatement(_) => {
                self.plain_loop(it);
            }
            Statement::FunctionDeclaration(function) => self.function_declaration(function),
            Statement::VariableDeclaration(variables) => self.variables(variables),
            Statement::ExpressionStatement(statement) => {
                self.discarded = statement.expression.span();
                // It may now start with a brace.
                let starts_a_pattern = statement.span.source_text(self.text).starts_with('[');
                self.wrap(if starts_a_pattern { "0," } else { "" }, &statement.expression, "");
                self.end_statement(statement.span);
            }
            Statement::ThrowStatement(_) | Statement::DebuggerStatement(_) => {
                walk::walk_statement(self, it);
                self.end_statement(it.span());
            }
            _ => walk::walk_statement(self, it),
        }
    }

    fn visit_directive(&mut self, it: &ast::Directive<'a>) {
        self.end_statement(it.span);
    }

    fn visit_expression(&mut self, it: &Expression<'a>) {
        match it {
            Expression::Identifier(name) if self.is_global(&name.name) => self.read_global(name),
            Expression::ThisExpression(_) | Expression::Super(_) => self.note_receiver(),
            _ => walk::walk_expression(self, it),
        }
    }

    fn visit_function(&mut self, it: &ast::Function<'a>, _: ScopeFlags) {
        self.plain_function(it);
    }

    fn visit_simple_assignment_target(&mut self, it: &ast::SimpleAssignmentTarget<'a>) {
        if let ast::SimpleAssignmentTarget::AssignmentTargetIdentifier(variable) = it {
            self.body.assigned.insert(variable.name.as_str());
        }
        walk::walk_simple_assignment_target(self, it);
    }

    fn visit_identifier_reference(&mut self, it: &ast::IdentifierReference<'a>) {
        self.spell(&it.name, it.span);
    }

    fn visit_binding_identifier(&mut self, it: &ast::BindingIdentifier<'a>) {
        self.spell(&it.name, it.span);
    }
}
