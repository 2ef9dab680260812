//! `finally`, labels, and the statements that jump past them.
//!
//! Boa keeps the error, the value or the jump that waits for a `finally` where the code in that block overwrites it.
//! So whatever leaves a guarded block is first caught in two variables, the block ends normally, and the jump is
//! made again after the clean-up:
//!
//! ```text
//! let how = 0, value;
//! try { end: try { … value = 7; how = 2; break end; … } catch (error) { how = 1; value = error } }
//! finally { CLEAN-UP; if (how === 1) throw value; if (how === 2) return value }
//! ```
//!
//! The `finally` that is left has nothing waiting for it but a generator's `return()`, which no `catch` can see.

use oxc_ast::AstKind;
use oxc_ast::ast::{BreakStatement, ContinueStatement, LabeledStatement, ReturnStatement, Statement, TryStatement};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use super::Lowerer;
use super::search::own_nodes;

/// The values of `how` from here on stand for a guard's jumps. 0 is a normal end, and 1 an error.
const FIRST_JUMP: usize = 2;

/// A statement that a jump may name or pass.
pub enum Enclosing<'a> {
    Label(&'a str),
    /// With the number of its own label, if it has one.
    Loop(Option<u32>),
    Switch,
    Guard(Guard),
}

pub struct Guard {
    number: u32,
    jumps: Vec<Jump>,
    /// Whether the clean-up may catch an error.
    catches: bool,
}

#[derive(Clone, PartialEq)]
enum Jump {
    /// A `break` or a `continue`, and its target's index among the enclosing statements.
    To(usize, String),
    Return,
}

impl<'a> Lowerer<'a> {
    pub(super) fn enclosed(&mut self, statement: Enclosing<'a>, write: impl FnOnce(&mut Self)) {
        self.body.enclosing.push(statement);
        write(self);
        self.body.enclosing.pop();
    }

    pub(super) fn labelled(&mut self, it: &LabeledStatement<'a>) {
        self.enclosed(Enclosing::Label(it.label.name.as_str()), |this| this.visit_statement(&it.body));
    }

    /// Boa can continue only the label that stands right before a loop, so a loop inside a label gets its own.
    pub(super) fn looping(&mut self, write: impl FnOnce(&mut Self)) {
        let is_in_a_label = self.body.enclosing.iter().any(|it| matches!(it, Enclosing::Label(_)));
        let label = is_in_a_label.then(|| self.fresh_number());
        label.inspect(|label| self.write(format!(" $cg$loop{label}:")));
        self.enclosed(Enclosing::Loop(label), write);
    }

    pub(super) fn plain_loop(&mut self, it: &Statement<'a>) {
        self.out.copy_to(it.span().start);
        self.looping(|this| match it {
            Statement::ForStatement(it) => {
                it.init.iter().for_each(|init| this.loop_head(init));
                it.test.iter().for_each(|test| this.visit_expression(test));
                if let Some(update) = &it.update {
                    this.discarded = update.span();
                    this.visit_expression(update);
                }
                this.visit_statement(&it.body);
            }
            _ => walk::walk_statement(this, it),
        });
    }

    fn label_index(&self, name: &str) -> Option<usize> {
        self.body.enclosing.iter().rposition(|it| matches!(it, Enclosing::Label(label) if *label == name))
    }

    pub(super) fn break_statement(&mut self, it: &BreakStatement<'a>) {
        let jump = match &it.label {
            Some(label) => self.label_index(&label.name).map(|index| Jump::To(index, format!("break {}", label.name))),
            None => {
                let index =
                    self.body.enclosing.iter().rposition(|it| matches!(it, Enclosing::Loop(_) | Enclosing::Switch));
                index.map(|index| Jump::To(index, "break".into()))
            }
        };
        self.replace_jump(it.span, jump);
    }

    pub(super) fn continue_statement(&mut self, it: &ContinueStatement<'a>) {
        let mut enclosing = self.body.enclosing.iter().enumerate();
        let jump = match &it.label {
            Some(label) => self.label_index(&label.name).and_then(|from| {
                enclosing.skip(from).find_map(|(index, it)| match it {
                    Enclosing::Loop(Some(own)) => Some(Jump::To(index, format!("continue $cg$loop{own}"))),
                    _ => None,
                })
            }),
            None => {
                enclosing.rfind(|(_, it)| matches!(it, Enclosing::Loop(_))).map(|it| Jump::To(it.0, "continue".into()))
            }
        };
        self.replace_jump(it.span, jump);
    }

    /// A jump with no target stays, for the engine to refuse.
    fn replace_jump(&mut self, span: Span, jump: Option<Jump>) {
        if let Some(jump) = jump {
            self.replace(span, |this| this.jump(jump, |_| {}));
        }
    }

    pub(super) fn return_statement(&mut self, it: &ReturnStatement<'a>) {
        let mut guards = self.body.enclosing.iter().filter_map(Enclosing::as_guard);
        // Here `return` awaits its value, so making it twice would take a turn too many. Boa keeps the value safe
        // unless a clean-up catches an error.
        let is_safe = self.body.is_async_generator && !guards.any(|guard| guard.catches);
        if is_safe
            || !(self.body.is_derived_constructor || self.body.enclosing.iter().any(|it| it.as_guard().is_some()))
        {
            walk::walk_return_statement(self, it);
            return self.end_statement(it.span);
        }
        self.replace(it.span, |this| match &it.argument {
            Some(value) => this.jump(Jump::Return, |this| {
                // The comma keeps a function from being named after the variable.
                this.write(if this.body.is_async_generator { "await(0," } else { "(0," });
                this.place_expression(value);
                this.write(")");
            }),
            None => this.jump(Jump::To(0, "return".into()), |_| {}),
        });
    }

    /// Writes the jump, or hands it to the innermost guard that it would pass.
    fn jump(&mut self, jump: Jump, write_value: impl FnOnce(&mut Self)) {
        let target = if let Jump::To(index, _) = jump { index } else { 0 };
        let passed = self.body.enclosing[target..].iter_mut().rev().find_map(|it| match it {
            Enclosing::Guard(guard) => Some(guard),
            _ => None,
        });
        match (passed, &jump) {
            (None, Jump::To(_, statement)) => self.write(format!("{statement};")),
            (None, Jump::Return) => {
                // Once a derived constructor has used `this`, Boa lets it return anything.
                self.write(if self.body.is_derived_constructor { "return $cg$constructed(" } else { "return(" });
                write_value(self);
                self.write(");");
            }
            (Some(guard), _) => {
                let (n, how) = (guard.number, guard.number_of(&jump));
                self.write("{");
                if jump == Jump::Return {
                    self.write(format!("$cg$value{n}="));
                    write_value(self);
                }
                self.write(format!(";$cg$how{n}={how};break $cg$end{n}}}"));
            }
        }
    }

    /// Writes `guarded` so that `clean_up` runs however it ends. `n` numbers the variables `$cg$how` and
    /// `$cg$value`, which the caller declares.
    pub(super) fn guard(
        &mut self,
        n: u32,
        catches: bool,
        guarded: impl FnOnce(&mut Self),
        clean_up: impl FnOnce(&mut Self),
    ) {
        self.write(format!("try{{$cg$end{n}:try{{"));
        self.body.enclosing.push(Enclosing::Guard(Guard { number: n, jumps: Vec::new(), catches }));
        guarded(self);
        let Some(Enclosing::Guard(guard)) = self.body.enclosing.pop() else { unreachable!("pushed above") };
        self.write(format!("}}catch($cg$error){{$cg$how{n}=1;$cg$value{n}=$cg$error}}}}finally{{"));
        clean_up(self);
        self.write(format!("if($cg$how{n}===1)throw $cg$value{n};"));
        for (how, jump) in (FIRST_JUMP..).zip(guard.jumps) {
            self.write(format!("if($cg$how{n}==={how})"));
            self.jump(jump, |this| this.write(format!("$cg$value{n}")));
        }
        self.write("}");
    }

    pub(super) fn try_statement(&mut self, it: &TryStatement<'a>) {
        let without_finalizer = |this: &mut Self| {
            this.body.open_tries += 1;
            this.visit_block_statement(&it.block);
            it.handler.iter().for_each(|handler| this.catch_clause(handler));
            this.body.open_tries -= 1;
        };
        let Some(finalizer) = &it.finalizer else { return without_finalizer(self) };
        let guarded = it.handler.as_ref().map_or(it.block.span, |handler| Span::new(it.span.start, handler.span.end));
        let catches =
            own_nodes(|nodes| nodes.visit_block_statement(finalizer)).any(|it| matches!(it, AstKind::TryStatement(_)));
        let n = self.fresh_number();
        self.replace(it.span, |this| {
            this.write(format!("{{let $cg$how{n}=0,$cg$value{n};"));
            this.guard(
                n,
                catches,
                |this| this.place(guarded, without_finalizer),
                |this| this.place(finalizer.span, |this| this.visit_block_statement(finalizer)),
            );
            this.write("}");
        });
    }
}

impl Enclosing<'_> {
    fn as_guard(&self) -> Option<&Guard> {
        if let Self::Guard(guard) = self { Some(guard) } else { None }
    }
}

impl Guard {
    /// The value of `how` that stands for `jump`.
    fn number_of(&mut self, jump: &Jump) -> usize {
        let index = self.jumps.iter().position(|known| known == jump).unwrap_or_else(|| {
            self.jumps.push(jump.clone());
            self.jumps.len() - 1
        });
        FIRST_JUMP + index
    }
}
