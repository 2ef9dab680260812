//! Functions: their parameters, their `this`, and the way back to their text.

use std::collections::HashSet;
use std::mem;
use std::ops::Range;

use oxc_ast::AstKind;
use oxc_ast::ast::{
    ArrowFunctionBody, ArrowFunctionExpression, BindingPattern, CallExpression, Expression, FormalParameters, Function,
    FunctionBody, ImportExpression, ObjectProperty, PropertyKind, Statement,
};
use oxc_ast_visit::{Visit, walk};
use oxc_ecmascript::IsSimpleParameterList;
use oxc_span::{GetSpan, Span};

use super::Lowerer;
use super::block_functions::Hoisted;
use super::classes::Constructor;
use super::jumps::Enclosing;
use super::search::{bound_names, own_nodes, used_too_early};

/// What holds within one function of any kind.
#[derive(Default)]
pub struct Body<'a> {
    pub parameters: Vec<&'a str>,
    pub has_defaults: bool,
    pub is_async_generator: bool,
    pub is_derived_constructor: bool,
    /// The outermost first.
    pub enclosing: Vec<Enclosing<'a>>,
    pub open_tries: u32,
    /// The variables that have been assigned to so far.
    pub assigned: HashSet<&'a str>,
    pub hoisted: Vec<Hoisted<'a>>,
}

/// What holds wherever `this` is the same: in one function and the arrows inside it.
#[derive(Default)]
pub struct Receiver {
    open_arrows: u32,
    is_used_by_an_inner_arrow: bool,
    pub constructor: Option<Constructor>,
}

/// Where a function's text was before it was lowered. A comment at the function's end holds it.
pub struct TextRange {
    pub number: usize,
    pub bytes: Range<usize>,
}

impl TextRange {
    const MARK: &str = "/*$cg@";

    /// Reads it from the text that the engine has for a function.
    pub fn of(lowered: &str) -> Option<Self> {
        Self::parse(lowered.strip_suffix("*/}")?.rsplit_once(Self::MARK)?.1)
    }

    pub fn parse(written: &str) -> Option<Self> {
        let mut numbers = written.split(':').map(|number| number.parse().ok());
        Some(Self { number: numbers.next()??, bytes: numbers.next()??..numbers.next()?? })
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn text_range(&self, span: Span) -> String {
        format!("{}:{}:{}", self.number, span.start, span.end)
    }

    fn text_comment(&self, span: Span) -> String {
        format!(" {}{}*/", TextRange::MARK, self.text_range(span))
    }

    /// Writes code that has its own `this`, variables and labels.
    pub(super) fn within(&mut self, receiver: Receiver, write: impl FnOnce(&mut Self)) {
        let outer = (mem::replace(&mut self.receiver, receiver), mem::take(&mut self.body), self.is_strict);
        write(self);
        (self.receiver, self.body, self.is_strict) = outer;
    }

    pub(super) fn note_receiver(&mut self) {
        self.receiver.is_used_by_an_inner_arrow |= self.receiver.open_arrows > 1;
    }

    /// For an arrow that the lowering itself writes.
    pub(super) fn receiver_in_an_arrow(&mut self) {
        self.receiver.is_used_by_an_inner_arrow = true;
    }

    /// Boa lets a function assign to its own name unless that very function asks for strict mode. One with a default
    /// cannot ask, so its name becomes a constant around it.
    pub(super) fn plain_function(&mut self, it: &Function<'a>) {
        let cannot_ask = self.is_strict && it.is_expression() && !it.params.is_simple_parameter_list();
        let Some(name) = it.id.as_ref().filter(|_| cannot_ask) else {
            it.id.iter().for_each(|name| self.visit_binding_identifier(name));
            return self.function(it, it.span, Receiver::default());
        };
        let constant = self.spelling(&name.name);
        self.insert(it.span.start, format!("((()=>{{const {constant}={{\"{}\":", name.name));
        self.replace(name.span, |_| {});
        self.function(it, it.span, Receiver::default());
        self.insert(it.span.end, format!("}}[\"{}\"];return {constant}}})())", name.name));
    }

    /// `shown` is the text that `toString` gives.
    pub(super) fn function(&mut self, it: &Function<'a>, shown: Span, receiver: Receiver) {
        let Some(body) = &it.body else { return };
        self.within(receiver, |this| {
            this.body.is_async_generator = it.r#async && it.generator;
            this.body.is_derived_constructor = this.receiver.constructor.as_ref().is_some_and(|it| it.is_derived);
            let mut first = String::new();
            if this.is_strict && it.is_expression() && it.id.is_some() && it.params.is_simple_parameter_list() {
                first += "'use strict';";
            }
            this.is_strict |= body.has_use_strict_directive();
            if let Some(Constructor { is_derived: false, fields: Some(fields) }) = this.receiver.constructor.clone() {
                // Fields come before defaults.
                if !it.params.is_simple_parameter_list() {
                    let outer = format!("({}){{{fields};", stand_ins(&it.params));
                    return this.in_an_inner_arrow(&outer, &it.params, Code::Block(body), "...arguments", shown);
                }
                first += &format!("{fields};");
            }
            first += &this.parameters(&it.params, Code::Block(body));
            this.block_body(body, &first);
            // A `return()` that a `finally` cancelled would leave its value as the result.
            this.write(if it.generator { ";return;" } else { "" });
            // Boa keeps `this` for an arrow, but not for an arrow inside an arrow.
            this.write(if this.receiver.is_used_by_an_inner_arrow { ";if(0)()=>this;" } else { "" });
            this.write(this.text_comment(shown));
        });
    }

    pub(super) fn arrow(&mut self, it: &ArrowFunctionExpression<'a>) {
        let code = match &it.body {
            ArrowFunctionBody::FunctionBody(body) => Code::Block(body),
            value => Code::Value(value.to_expression()),
        };
        let outer = (mem::take(&mut self.body), self.is_strict);
        self.receiver.open_arrows += 1;
        self.is_strict |= it.has_use_strict_directive();
        if !it.r#async && has_a_default_under_a_key(&it.params) {
            let arguments = format!("{}...$cg$more", stand_ins(&it.params));
            self.in_an_inner_arrow(&format!("({arguments})=>{{"), &it.params, code, &arguments, it.span);
        } else {
            let first = self.parameters(&it.params, code);
            self.out.copy_to(code.span().start);
            self.arrow_body(code, &first, it.span);
        }
        self.receiver.open_arrows -= 1;
        (self.body, self.is_strict) = outer;
    }

    /// Boa's parser refuses `({[key]: name = 1}) =>`, but takes any pattern after `...`. `outer` opens a function
    /// that has the right `length`.
    fn in_an_inner_arrow(
        &mut self,
        outer: &str,
        list: &FormalParameters<'a>,
        code: Code<'_, 'a>,
        arguments: &str,
        shown: Span,
    ) {
        self.receiver.open_arrows += 1;
        self.replace(Span::new(list.span.start, code.span().end), |this| {
            this.write(format!("{outer}return((...["));
            let mut first = String::new();
            this.place(list.span.shrink(1), |this| first = this.parameters(list, code));
            this.write("])=>");
            this.out.skip_to(code.span().start);
            this.arrow_body(code, &first, shown);
            this.out.write_about(list.span.start, &format!(")({arguments}){}}}", this.text_comment(shown)));
        });
        self.receiver.open_arrows -= 1;
    }

    fn arrow_body(&mut self, code: Code<'_, 'a>, first: &str, shown: Span) {
        match code {
            Code::Block(body) => self.block_body(body, first),
            Code::Value(value) => self.wrap("{return ", value, ""),
        }
        self.write(format!("{}}}", self.text_comment(shown)));
        self.out.skip_to(code.span().end);
    }

    /// Up to its closing brace. `first` runs before its statements.
    fn block_body(&mut self, body: &FunctionBody<'a>, first: &str) {
        self.visit_directives(&body.directives);
        self.insert(body.directives.last().map_or(body.span.start + 1, |last| last.span.end), first);
        self.statements_of_a_body(&body.statements);
        self.out.copy_to(body.span.end - 1);
    }

    /// Beside a default, a `var` should start with the value of the parameter of its name, and Boa drops that value.
    /// So the parameter is renamed, and the statements that are returned copy it.
    fn parameters(&mut self, list: &FormalParameters<'a>, code: Code<'_, 'a>) -> String {
        self.body.parameters = bound_names(list);
        self.body.has_defaults = !list.is_simple_parameter_list();
        let repeated = match code {
            Code::Block(body) if self.body.has_defaults => repeated_by_var(&self.body.parameters, body),
            _ => Vec::new(),
        };
        let outer_count = self.renamed.len();
        self.renamed.extend(&repeated);
        self.visit_formal_parameters(list);
        let mut first: String = repeated.iter().map(|name| format!("var {name}={};", self.spelling(name))).collect();
        if self.body.has_defaults {
            first += &self.run_time_check(&used_too_early(|nodes| nodes.visit_formal_parameters(list)));
        }
        self.renamed.truncate(outer_count);
        first
    }

    pub(super) fn spelling(&self, name: &str) -> String {
        if self.renamed.contains(&name) { format!("$cg$given${name}") } else { name.to_owned() }
    }

    pub(super) fn spell(&mut self, name: &str, span: Span) {
        if self.renamed.contains(&name) {
            self.replace(span, |this| this.write(this.spelling(name)));
        }
    }

    pub(super) fn object_property(&mut self, it: &ObjectProperty<'a>) {
        match &it.value {
            Expression::FunctionExpression(method) if it.method || it.kind != PropertyKind::Init => {
                self.visit_property_key(&it.key);
                self.function(method, it.span, Receiver::default());
            }
            Expression::Identifier(value) if it.shorthand => {
                let name = value.name.as_str();
                if self.renamed.contains(&name) || self.is_global(name) {
                    self.wrap(&format!("[\"{name}\"]:"), &it.value, "");
                }
            }
            _ => walk::walk_object_property(self, it),
        }
    }

    /// Writes `value` so that a function with no name of its own is named after `key`, which is code.
    pub(super) fn place_named(&mut self, key: &str, value: &Expression<'a>) {
        if !value.is_anonymous_function_definition() {
            return self.place_expression(value);
        }
        // With a computed key, a class gets its name only after its static fields have run.
        let is_plain = key.starts_with('"') && key != "\"__proto__\"";
        self.write(if is_plain { format!("{{{key}:") } else { format!("{{[{key}]:") });
        self.place_expression(value);
        self.write(format!("}}[{key}]"));
    }

    /// Writes `value` so that its commas do not part arguments.
    pub(super) fn place_argument(&mut self, value: &Expression<'a>) {
        let (open, close) = if matches!(value, Expression::SequenceExpression(_)) { ("(", ")") } else { ("", "") };
        self.write(open);
        self.place_expression(value);
        self.write(close);
    }

    pub(super) fn call(&mut self, it: &CallExpression<'a>) {
        match (&it.callee, it.arguments.first().and_then(|first| first.as_expression())) {
            (Expression::Super(_), _)
                if let Some(Constructor { fields: Some(fields), .. }) = self.receiver.constructor.clone() =>
            {
                self.insert(it.span.start, "(");
                self.visit_arguments(&it.arguments);
                self.insert(it.span.end, format!(",{fields},this)"));
            }
            // Boa's parser takes it for the start of an arrow.
            (Expression::Identifier(callee), _) if callee.name == "async" => {
                self.wrap("(", &it.callee, ")");
                self.visit_arguments(&it.arguments);
            }
            (callee, Some(code)) if callee.is_specific_id("eval") && !it.optional => {
                self.wrap(&format!("$cg$lower(eval,{},", self.is_strict), code, ")");
                it.arguments[1..].iter().for_each(|argument| self.visit_argument(argument));
            }
            _ => walk::walk_call_expression(self, it),
        }
    }

    pub(super) fn import(&mut self, it: &ImportExpression<'a>) {
        self.replace(it.span, |this| {
            this.write("$cg$import(");
            this.place_expression(&it.source);
            this.write(")");
        });
    }
}

#[derive(Clone, Copy)]
enum Code<'t, 'a> {
    Block(&'t FunctionBody<'a>),
    Value(&'t Expression<'a>),
}

impl Code<'_, '_> {
    fn span(self) -> Span {
        match self {
            Self::Block(body) => body.span,
            Self::Value(value) => value.span(),
        }
    }
}

/// As many names as the function's `length` counts, each with a comma.
fn stand_ins(list: &FormalParameters) -> String {
    let counted = list.items.iter().take_while(|parameter| parameter.initializer.is_none());
    counted.enumerate().map(|(index, _)| format!("$cg$argument{index},")).collect()
}

fn has_a_default_under_a_key(list: &FormalParameters) -> bool {
    let has_a_default = |node| match node {
        AstKind::BindingProperty(it) if let BindingPattern::AssignmentPattern(it) = &it.value => {
            it.left.is_binding_identifier()
        }
        _ => false,
    };
    !list.is_simple_parameter_list() && own_nodes(|nodes| nodes.visit_formal_parameters(list)).any(has_a_default)
}

/// A function of the same name takes the variable's place, so nothing is copied for it.
fn repeated_by_var<'a>(parameters: &[&'a str], body: &FunctionBody<'a>) -> Vec<&'a str> {
    let variables = own_nodes(|nodes| nodes.visit_function_body(body)).flat_map(|node| match node {
        AstKind::VariableDeclaration(it) if it.kind.is_var() => bound_names(it),
        _ => Vec::new(),
    });
    let variables: HashSet<_> = variables.collect();
    let is_function = |name: &str| {
        let is_it =
            |it: &Statement| matches!(it, Statement::FunctionDeclaration(it) if it.name().is_some_and(|it| it == name));
        body.statements.iter().any(is_it)
    };
    parameters.iter().copied().filter(|name| variables.contains(name) && !is_function(name)).collect()
}
