//! Destructuring.
//!
//! A named key in a pattern goes through the inline cache, so each becomes a computed one. Beside a rest, Boa forgets
//! a key that has a nested pattern, so that key is read into a variable and taken apart from there. No object has a
//! property `$cg$absent`, which makes its default a place to evaluate something.

use oxc_ast::ast::{
    ArrayAssignmentTarget, ArrayPattern, AssignmentPattern, AssignmentTarget, AssignmentTargetMaybeDefault,
    AssignmentTargetProperty, BindingPattern, Expression, FormalParameter, IdentifierReference, MemberExpression,
    ObjectAssignmentTarget, ObjectPattern, PropertyKey,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use super::Lowerer;

impl<'a> Lowerer<'a> {
    pub(super) fn array_pattern(&mut self, it: &ArrayPattern<'a>) {
        let count = it.elements.len() + usize::from(it.rest.is_some());
        self.fused(it.span, count, |this| walk::walk_array_pattern(this, it));
    }

    pub(super) fn array_target(&mut self, it: &ArrayAssignmentTarget<'a>) {
        let count = it.elements.len() + usize::from(it.rest.is_some());
        self.fused(it.span, count, |this| walk::walk_array_assignment_target(this, it));
    }

    /// Boa asks an iterator for each of `count` elements even after it has ended, and a hand-written one may answer.
    fn fused(&mut self, pattern: Span, count: usize, visit: impl FnOnce(&mut Self)) {
        let (open, close) = if count > 1 { ("{[$cg$fused]:", "=void 0}") } else { ("", "") };
        self.insert(pattern.start, open);
        visit(self);
        self.insert(pattern.end, close);
    }

    pub(super) fn parameter(&mut self, it: &FormalParameter<'a>) {
        self.binding(&it.pattern, it.initializer.as_deref());
    }

    pub(super) fn binding_with_default(&mut self, it: &AssignmentPattern<'a>) {
        self.binding(&it.left, Some(&it.right));
    }

    /// Boa does not name a function after the parameter whose default it is.
    fn binding(&mut self, target: &BindingPattern<'a>, default: Option<&Expression<'a>>) {
        self.visit_binding_pattern(target);
        match (target.get_identifier_name(), default) {
            (Some(name), Some(default)) => {
                self.replace(default.span(), |this| this.place_named(&format!("\"{name}\""), default));
            }
            _ => default.into_iter().for_each(|default| self.visit_expression(default)),
        }
    }

    pub(super) fn object_pattern(&mut self, it: &ObjectPattern<'a>) {
        self.replace(it.span, |this| {
            this.write("{");
            for property in &it.properties {
                this.computed_key(&property.key);
                let (target, default) = match &property.value {
                    BindingPattern::AssignmentPattern(it) => (&it.left, Some(&it.right)),
                    target => (target, None),
                };
                let write_target =
                    |this: &mut Self| this.place(target.span(), |this| this.visit_binding_pattern(target));
                if target.is_destructuring_pattern() {
                    let variable = it.rest.as_ref().map(|_| format!("$cg$part{}", this.fresh_number()));
                    this.nested_pattern(variable.as_deref(), default, write_target);
                } else {
                    this.place(property.value.span(), |this| this.visit_binding_pattern(&property.value));
                }
                this.write(",");
            }
            it.rest.iter().for_each(|rest| this.place(rest.span, |this| this.visit_binding_rest_element(rest)));
            this.write("}");
        });
    }

    pub(super) fn object_target(&mut self, it: &ObjectAssignmentTarget<'a>) {
        self.replace(it.span, |this| {
            this.write("{");
            for property in &it.properties {
                this.property_target(property, it.rest.is_some());
                this.write(",");
            }
            match it.rest.as_ref().map(|rest| (rest, rest.target.as_member_expression())) {
                Some((_, Some(member))) => this.rest_into_a_property(member),
                Some((rest, None)) => this.place(rest.span, |this| this.visit_assignment_target_rest(rest)),
                None => {}
            }
            this.write("}");
        });
    }

    /// Boa leaves computed keys out of a rest only if it goes into a variable. Assigning to `$cg$rest` calls the
    /// function that `$cg$redirectRest` was last given.
    fn rest_into_a_property(&mut self, member: &MemberExpression<'a>) {
        let target = match member {
            MemberExpression::PrivateFieldExpression(it) => format!("object.#{}", it.field.name),
            _ if member.object().is_super() => "super[key]".into(),
            _ => "object[key]".into(),
        };
        self.write(format!("[$cg$redirectRest(((object,key)=>rest=>{target}=rest)("));
        if member.object().is_super() {
            self.receiver_in_an_arrow();
            self.write("0");
        } else {
            self.place_expression(member.object());
        }
        self.write(",");
        self.place_key(member);
        self.write("))]:$cg$key,...$cg$rest");
    }

    fn property_target(&mut self, property: &AssignmentTargetProperty<'a>, has_rest: bool) {
        let property = match property {
            AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(it) => {
                self.write(format!("[\"{}\"]:", it.binding.name));
                return self.variable_target(&it.binding, it.init.as_ref());
            }
            AssignmentTargetProperty::AssignmentTargetPropertyProperty(it) => it,
        };
        self.computed_key(&property.name);
        let (target, default) = match &property.binding {
            AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(it) => (&it.binding, Some(&it.init)),
            target => (target.to_assignment_target(), None),
        };
        let write_target = |this: &mut Self| this.place(target.span(), |this| this.visit_assignment_target(target));
        match target {
            AssignmentTarget::AssignmentTargetIdentifier(variable) => self.variable_target(variable, default),
            _ if target.is_assignment_target_pattern() => {
                self.nested_pattern(has_rest.then_some("$cg$object"), default, write_target);
            }
            _ => {
                write_target(self);
                self.default(default);
            }
        }
    }

    /// Boa's parser refuses `({[key]: name = 1} = value)`, but takes a property in place of the name.
    fn variable_target(&mut self, variable: &IdentifierReference<'a>, default: Option<&Expression<'a>>) {
        self.body.assigned.insert(variable.name.as_str());
        let name = self.spelling(&variable.name);
        let Some(default) = default else { return self.write(name) };
        self.write(format!("{{set to($cg$given){{{name}=$cg$given}}}}[\"to\"]="));
        self.place_named(&format!("\"{}\"", variable.name), default);
    }

    /// The parser also wants a default after a nested pattern with a computed key, so it always gets one.
    fn nested_pattern(
        &mut self,
        variable: Option<&str>,
        default: Option<&Expression<'a>>,
        pattern: impl FnOnce(&mut Self),
    ) {
        let write_default = |this: &mut Self| match default {
            Some(default) => this.place_expression(default),
            None => this.write("void 0"),
        };
        let Some(variable) = variable else {
            pattern(self);
            self.write("=");
            return write_default(self);
        };
        self.write(format!("{variable},[$cg$absent]:"));
        pattern(self);
        self.write(format!("={variable}!==void 0?{variable}:"));
        write_default(self);
    }

    fn default(&mut self, default: Option<&Expression<'a>>) {
        if let Some(default) = default {
            self.write("=");
            self.place_expression(default);
        }
    }

    fn computed_key(&mut self, key: &PropertyKey<'a>) {
        self.write("[");
        match key {
            PropertyKey::StaticIdentifier(it) => self.write(format!("\"{}\"", it.name)),
            _ => self.place(key.span(), |this| this.visit_property_key(key)),
        }
        self.write("]:");
    }
}
