//! `for…of`, `for await` and `for…in`, as `while` loops that keep their iterator in a variable.
//!
//! Boa keeps a function's iterators on one stack. A labelled `break`, an error and a generator's `return()` each
//! leave one too many or too few there, and a loop then goes on with another's iterator, or never closes its own.

use oxc_ast::ast::{Expression, ForInStatement, ForOfStatement, ForStatementLeft, Statement};
use oxc_ast_visit::Visit;
use oxc_span::GetSpan;

use super::Lowerer;
use super::search::{bound_names, used_too_early};

impl<'a> Lowerer<'a> {
    pub(super) fn for_of(&mut self, it: &ForOfStatement<'a>) {
        let n = self.fresh_number();
        let (start, step, close) = if it.r#await {
            let close = format!(
                "try{{const $cg$closing=$cg$return($cg$items{n});\
                 if($cg$closing!==$cg$items{n})$cg$returned(await $cg$closing)}}\
                 catch($cg$error){{if($cg$how{n}!==1)throw $cg$error}}"
            );
            ("$cg$iterateAsync", format!("$cg$take($cg$items{n},await $cg$next($cg$items{n}))"), close)
        } else {
            ("$cg$iterate", format!("$cg$step($cg$items{n})"), format!("$cg$close($cg$items{n},$cg$how{n}===1);"))
        };
        self.replace(it.span, |this| {
            this.write(format!("{{let $cg$how{n}=0;"));
            this.start_iterating(n, start, &it.left, &it.right);
            this.guard(n, false, |this| this.rounds(n, &step, &it.left, &it.body), |this| this.write(close));
            this.write("}");
        });
    }

    pub(super) fn for_in(&mut self, it: &ForInStatement<'a>) {
        let n = self.fresh_number();
        self.replace(it.span, |this| {
            this.write("{");
            if let ForStatementLeft::VariableDeclaration(head) = &it.left
                && head.has_init()
            {
                this.place(head.span, |this| this.variables(head));
            }
            this.start_iterating(n, "$cg$enumerate", &it.left, &it.right);
            this.rounds(n, &format!("$cg$step($cg$items{n})"), &it.left, &it.body);
            this.write("}");
        });
    }

    fn start_iterating(&mut self, n: u32, start: &str, head: &ForStatementLeft<'a>, items: &Expression<'a>) {
        // In `for (const x of x)`, the second `x` is the loop's own, and has no value yet.
        let mut too_early = match head {
            ForStatementLeft::VariableDeclaration(head) if head.kind.is_lexical() => bound_names(&**head),
            _ => Vec::new(),
        };
        too_early.retain(|name| items.span().source_text(self.text).contains(name));
        self.write(format!("let $cg$value{n},$cg$items{n};"));
        if !too_early.is_empty() {
            self.write(format!("$cg$start{n}:{{"));
        }
        self.out.skip_to(items.span().start);
        self.write(format!("$cg$items{n}={start}("));
        self.place_argument(items);
        self.write(");");
        if !too_early.is_empty() {
            self.write(format!("break $cg$start{n};let {}}}", too_early.join(",")));
        }
    }

    /// `step` gives the next value, or at the end the iteration itself, which no script can get hold of.
    fn rounds(&mut self, n: u32, step: &str, head: &ForStatementLeft<'a>, body: &Statement<'a>) {
        self.looping(|this| {
            this.out.write_about(head.span().start, &format!("while(($cg$value{n}={step})!==$cg$items{n}){{"));
            match head {
                ForStatementLeft::VariableDeclaration(head) => {
                    for variable in &head.declarations {
                        this.write(format!("{} ", head.kind.as_str()));
                        this.place(variable.id.span(), |this| this.visit_binding_pattern(&variable.id));
                        this.write(format!("=$cg$value{n};"));
                    }
                    if head.kind.is_lexical() {
                        this.write(
                            this.run_time_check(&used_too_early(|nodes| nodes.visit_variable_declaration(head))),
                        );
                    }
                }
                _ => {
                    this.write("(");
                    this.place(head.span(), |this| this.visit_for_statement_left(head));
                    this.write(format!("=$cg$value{n});"));
                }
            }
            this.place_statement(body);
            this.write("}");
        });
    }
}
