//! Declarations.
//!
//! Boa keeps a variable that no closure uses in a register, and decides while compiling whether it has a value yet.
//! That misses an assignment before the declaration, a read in the head of a `for`, and a `case` that is entered past
//! the declaration. A closure that never runs takes the variable out of its register.

use oxc_ast::ast::{
    CatchClause, ForStatementInit, Statement, SwitchStatement, VariableDeclaration, VariableDeclarator,
};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

use super::Lowerer;
use super::jumps::Enclosing;
use super::search::{bound_names, used_too_early};

impl<'a> Lowerer<'a> {
    pub(super) fn variables(&mut self, it: &VariableDeclaration<'a>) {
        self.visit_variable_declaration(it);
        self.end_statement(it.span);
        if it.kind.is_lexical() {
            let mut names = bound_names(it);
            names.retain(|name| self.body.assigned.contains(name));
            self.check_at_run_time(&names, it.span.end);
        }
    }

    /// Beside a default, Boa takes a bare `var x` for the `x` around the function, and gives that a value too early.
    pub(super) fn declarators(&mut self, it: &VariableDeclaration<'a>) {
        for variable in &it.declarations {
            self.visit_variable_declarator(variable);
            let is_misread = it.kind.is_var() && variable.init.is_none() && self.body.has_defaults;
            if let Some(name) = variable.id.get_identifier_name().filter(|_| is_misread) {
                self.insert(variable.span.end, format!("={name}"));
            }
        }
    }

    fn check_at_run_time(&mut self, names: &[&str], offset: u32) {
        if !names.is_empty() {
            self.insert(offset, self.run_time_check(names));
        }
    }

    /// A statement that takes these variables out of their registers.
    pub(super) fn run_time_check(&self, names: &[&str]) -> String {
        if names.is_empty() {
            return String::new();
        }
        let names: Vec<_> = names.iter().map(|name| self.spelling(name)).collect();
        format!("if(0)()=>[{}];", names.join(","))
    }

    pub(super) fn loop_head(&mut self, it: &ForStatementInit<'a>) {
        self.visit_for_statement_init(it);
        if let ForStatementInit::VariableDeclaration(head) = it
            && head.kind.is_lexical()
        {
            let names = used_too_early(|nodes| nodes.visit_variable_declaration(head));
            if !names.is_empty() {
                self.insert(head.span.end, format!(",$cg$check=()=>{{{}}}", self.run_time_check(&names)));
            }
        }
    }

    pub(super) fn catch_clause(&mut self, it: &CatchClause<'a>) {
        let Some(parameter) = &it.param else { return self.visit_block_statement(&it.body) };
        self.visit_catch_parameter(parameter);
        let names = used_too_early(|nodes| nodes.visit_catch_parameter(parameter));
        if names.is_empty() {
            return self.visit_block_statement(&it.body);
        }
        self.insert(it.body.span.start, format!("{{{}", self.run_time_check(&names)));
        self.visit_block_statement(&it.body);
        self.insert(it.body.span.end, "}");
    }

    pub(super) fn switch(&mut self, it: &SwitchStatement<'a>) {
        let functions = super::block_functions::names(it.cases.iter().flat_map(|case| &case.consequent));
        if functions.is_empty() {
            self.visit_expression(&it.discriminant);
            return self.cases(it);
        }
        // As for a block, but the value must not see the variables that hide the functions.
        self.replace(it.span, |this| {
            this.write("{const $cg$switched=(0,");
            this.place_expression(&it.discriminant);
            this.write(format!(");{{let {};switch($cg$switched){{", functions.join(",")));
            let cases = Span::new(it.cases.first().map_or(it.span.end, |first| first.span.start), it.span.end);
            this.place(cases, |this| this.cases(it));
            this.write("}}");
        });
    }

    fn cases(&mut self, it: &SwitchStatement<'a>) {
        self.enclosed(Enclosing::Switch, |this| {
            for case in &it.cases {
                case.test.iter().for_each(|test| this.visit_expression(test));
                let later_cases = Span::new(case.span.end, it.span.end).source_text(this.text);
                case.consequent.iter().for_each(|statement| this.statement_of_a_case(statement, later_cases));
            }
        });
    }

    fn statement_of_a_case(&mut self, statement: &Statement<'a>, later_cases: &str) {
        let mut names = match statement {
            Statement::VariableDeclaration(it) if it.kind.is_lexical() => bound_names(&**it),
            Statement::ClassDeclaration(it) => bound_names(&**it),
            _ => Vec::new(),
        };
        names.retain(|name| later_cases.contains(name));
        match statement {
            // A constant gets a register all the same, unless a pattern declares it.
            Statement::VariableDeclaration(it) if it.kind.is_const() && !names.is_empty() => {
                it.declarations.iter().for_each(|it| self.declare_by_pattern(it));
                self.end_statement(it.span);
            }
            _ => self.visit_statement(statement),
        }
        self.check_at_run_time(&names, statement.span().end);
    }

    fn declare_by_pattern(&mut self, it: &VariableDeclarator<'a>) {
        let (Some(name), Some(value)) = (it.id.get_identifier_name(), &it.init) else {
            return self.visit_variable_declarator(it);
        };
        self.replace(it.span, |this| {
            this.write(format!("{{[0]:{}}}=[", this.spelling(&name)));
            this.place_named(&format!("\"{name}\""), value);
            this.write("]");
        });
    }
}
