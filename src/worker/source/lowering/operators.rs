//! Operators and literals.

use oxc_ast::AstKind;
use oxc_ast::ast::{
    AssignmentExpression, AssignmentOperator, AssignmentTarget, BinaryExpression, BinaryOperator, Expression,
    MemberExpression, RegExpLiteral, SimpleAssignmentTarget, TemplateLiteral, UnaryExpression, UnaryOperator,
    UpdateExpression,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;

use super::search::own_nodes;
use super::{Lowerer, RegexLiteral, Setting};

/// Boa's integers lose the sign of `0 / -1`, panic on `-(2 ** 31) % -1`, and round `10 ** 308` at every step.
fn exact_function(operator: BinaryOperator, right: &Expression) -> Option<&'static str> {
    match operator {
        BinaryOperator::Division if !right.is_number_literal() => Some("$cg$divide"),
        BinaryOperator::Remainder if !right.is_number_literal() => Some("$cg$remainder"),
        BinaryOperator::Exponential => Some("$cg$power"),
        _ => None,
    }
}

/// Whether reading it twice is the same as reading it once.
fn is_plain(value: &Expression) -> bool {
    value.is_identifier_reference()
        || value.is_string_literal()
        || value.is_number_literal()
        || matches!(value, Expression::ThisExpression(_) | Expression::Super(_))
}

impl<'a> Lowerer<'a> {
    pub(super) fn unary(&mut self, it: &UnaryExpression<'a>) {
        match (it.operator, it.argument.without_parentheses()) {
            (UnaryOperator::Typeof | UnaryOperator::Delete, Expression::Identifier(name)) => {
                self.visit_identifier_reference(name);
            }
            (UnaryOperator::Delete, _) => self.delete(&it.argument),
            // Boa reads "-inf" and "0x+1" as numbers.
            (UnaryOperator::UnaryPlus | UnaryOperator::UnaryNegation, operand) if !operand.is_number() => {
                self.wrap("$cg$numeric(", &it.argument, ")");
            }
            _ => self.visit_expression(&it.argument),
        }
    }

    pub(super) fn binary(&mut self, it: &BinaryExpression<'a>) {
        if let Some(function) = exact_function(it.operator, &it.right) {
            return self.as_a_call(it, function, |this| this.place_expression(&it.left));
        }
        // In `s !== (s = next)`, Boa reads the first `s` last. In brackets it is read in its turn.
        let assigns = |node| matches!(node, AstKind::AssignmentExpression(_) | AstKind::UpdateExpression(_));
        if it.left.is_identifier_reference() && own_nodes(|nodes| nodes.visit_expression(&it.right)).any(assigns) {
            self.wrap("(", &it.left, ")");
        } else {
            self.visit_expression(&it.left);
        }
        self.visit_expression(&it.right);
    }

    fn as_a_call(&mut self, it: &BinaryExpression<'a>, function: &str, write_left: impl FnOnce(&mut Self)) {
        self.replace(it.span, |this| {
            this.write(format!(" {function}("));
            write_left(this);
            this.write(",");
            this.place_expression(&it.right);
            this.write(")");
        });
    }

    pub(super) fn update(&mut self, it: &UpdateExpression<'a>) {
        let gives_the_old_value =
            !it.prefix && (it.span != self.discarded || matches!(self.setting, Setting::Eval { .. }));
        let operator = it.operator.as_str();
        match &it.argument {
            // Boa gives the old value unconverted, and loses it if converting throws. Two negations keep a BigInt.
            SimpleAssignmentTarget::AssignmentTargetIdentifier(variable)
                if gives_the_old_value || self.body.open_tries > 0 =>
            {
                let name = self.spelling(&variable.name);
                self.insert(it.span.start, format!("({name}=- -{name},"));
                self.visit_identifier_reference(variable);
                self.insert(it.span.end, ")");
            }
            // Here it gives the new value.
            target
                if let Some(member) = target.as_member_expression().filter(|it| it.object().is_super())
                    && gives_the_old_value =>
            {
                self.receiver_in_an_arrow();
                self.replace(it.span, |this| {
                    this.write(format!(
                        "($cg$name=>{{let value=- -super[$cg$name];const old=value{operator};super[$cg$name]=value;return old}})("
                    ));
                    this.place_key(member);
                    this.write(")");
                });
            }
            _ => walk::walk_update_expression(self, it),
        }
    }

    pub(super) fn assignment(&mut self, it: &AssignmentExpression<'a>) {
        let function = match it.operator.to_binary_operator() {
            Some(BinaryOperator::Addition) if !it.right.is_number() => Some("$cg$append"),
            operator => operator.and_then(|operator| exact_function(operator, &it.right)),
        };
        match (&it.left, function, it.operator.to_logical_operator()) {
            // When `a ||= b` assigns nothing, Boa leaves `a` as the target of the assignment around it.
            (AssignmentTarget::AssignmentTargetIdentifier(variable), _, Some(operator)) => {
                self.replace(it.span, |this| {
                    let name = this.spelling(&variable.name);
                    this.write(format!("({name}{}({name}=", operator.as_str()));
                    this.place_expression(&it.right);
                    this.write("))");
                })
            }
            (target, Some(function), _) => self.replace(it.span, |this| {
                let again = this.place_target(target);
                this.out.write_about(it.span.start, &format!("={function}("));
                this.out.write_about(target.span().end - 1, &format!("{again},"));
                this.place_expression(&it.right);
                this.write(")");
            }),
            _ if it.operator == AssignmentOperator::Assign => {
                self.visit_assignment_target(&it.left);
                self.appending_to(it.left.span().source_text(self.text), &it.right);
            }
            _ => walk::walk_assignment_expression(self, it),
        }
    }

    /// Boa's `+` copies both strings, so building a text piece by piece would take quadratic time.
    fn appending_to(&mut self, target: &str, value: &Expression<'a>) {
        match value {
            Expression::BinaryExpression(sum)
                if sum.operator == BinaryOperator::Addition
                    && !sum.right.is_number()
                    && sum.span.source_text(self.text).starts_with(target) =>
            {
                self.as_a_call(sum, "$cg$append", |this| {
                    this.place(sum.left.span(), |this| this.appending_to(target, &sum.left))
                });
            }
            _ => self.visit_expression(value),
        }
    }

    /// Writes the target of a compound assignment. Returns code that reads it, to be run straight afterwards.
    fn place_target(&mut self, target: &AssignmentTarget<'a>) -> String {
        let Some(member) = target.as_member_expression() else {
            let name = self.spelling(target.get_identifier_name().unwrap_or_default());
            self.write(&name);
            return name;
        };
        let (object, plain_text) = (member.object(), |this: &Self, it: &Expression| match it {
            Expression::Identifier(variable) => this.spelling(&variable.name),
            _ => it.span().source_text(this.text).to_owned(),
        });
        let key = match member {
            MemberExpression::StaticMemberExpression(it) => format!("[\"{}\"]", it.property.name),
            MemberExpression::PrivateFieldExpression(it) => format!(".#{}", it.field.name),
            MemberExpression::ComputedMemberExpression(it) if is_plain(&it.expression) => {
                format!("[{}]", plain_text(self, &it.expression))
            }
            MemberExpression::ComputedMemberExpression(it) if object.is_super() => {
                self.note_receiver();
                self.write("super[$cg$key=");
                self.place_argument(&it.expression);
                self.write("]");
                return "super[$cg$key]".into();
            }
            // The key's code may use the two variables itself, so both are set after it.
            MemberExpression::ComputedMemberExpression(it) => {
                self.write("($cg$object=[");
                self.place_expression(object);
                self.write(",$cg$key=(0,");
                self.place_expression(&it.expression);
                self.write(")][0])[$cg$key]");
                return "$cg$object[$cg$key]".into();
            }
        };
        if is_plain(object) {
            self.place_expression(object);
            self.write(&key);
            return plain_text(self, object) + &key;
        }
        self.write("($cg$object=");
        self.place_expression(object);
        self.write(format!("){key}"));
        format!("$cg$object{key}")
    }

    pub(super) fn place_key(&mut self, member: &MemberExpression<'a>) {
        match member {
            MemberExpression::ComputedMemberExpression(it) => self.place_argument(&it.expression),
            _ => self.write(format!("\"{}\"", member.static_property_name().unwrap_or_default())),
        }
    }

    /// Boa makes text of the values only after it has them all, so `${list} ${list.pop()}` shows the shorter list.
    pub(super) fn template(&mut self, it: &TemplateLiteral<'a>) {
        let Some((last, others)) = it.expressions.split_last() else { return };
        others.iter().for_each(|value| self.wrap("`${", value, "}`"));
        self.visit_expression(last);
    }

    /// Boa compiles a literal each time that it is reached, and cannot give its source back unchanged.
    pub(super) fn regex(&mut self, it: &RegExpLiteral<'a>) {
        let (pattern, flags) = it.span.source_text(self.text)[1..].rsplit_once('/').unwrap_or_default();
        let is_unseen = self.setting == Setting::Prelude;
        self.replace(it.span, |this| {
            this.write(format!("($cg$regex({},\"{flags}\",{is_unseen}))", serde_json::Value::from(pattern)));
        });
        self.regexes.push(RegexLiteral { pattern: pattern.into(), flags: flags.into(), offset: it.span.start });
    }
}
