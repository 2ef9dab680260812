//! Classes.
//!
//! - Boa does not work out the scope of a method's computed key, and converts a field's too late. So all the keys are
//!   evaluated as the key of one extra static field, and each member then takes its own.
//! - It holds the class borrowed while it gives an instance its fields, so `id = Item.count++` panics, and a field
//!   has no `super`. So the fields move into a private method, which the constructor calls.
//! - It keeps no text for a class. A static block hands that over, and removes the extra field.

use oxc_ast::ast::{
    Class, ClassElement, Expression, MethodDefinition, PrivateInExpression, PropertyDefinition, PropertyKey,
};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

use super::Lowerer;
use super::functions::Receiver;

impl<'a> Lowerer<'a> {
    pub(super) fn class(&mut self, it: &Class<'a>) {
        let was_strict = std::mem::replace(&mut self.is_strict, true);
        it.id.iter().for_each(|name| self.visit_binding_identifier(name));
        it.heritage.iter().for_each(|heritage| self.visit_expression(&heritage.expression));
        let elements = &it.body.body;
        let fields: Vec<_> = elements.iter().filter_map(instance_field).collect();
        let runs_code = |field: &&PropertyDefinition| field.value.as_ref().is_some_and(|value| !value.is_literal());
        let method = fields.iter().any(runs_code).then(|| format!("#$cg$fields{}", self.fresh_number()));
        let constructor =
            Constructor { is_derived: it.heritage.is_some(), fields: method.as_ref().map(|it| format!("this.{it}()")) };
        // From this field on, code may reach the instance and read a private field that it should not have yet.
        let exposing = fields.iter().find(|field| field.value.as_ref().is_some_and(|it| self.may_use_this(it)));
        let outer_count = self.private_names.len();
        self.private_names.extend(elements.iter().filter_map(|element| {
            let name = element.property_key()?.private_name()?.as_str();
            let is_exposed =
                instance_field(element).zip(exposing).is_some_and(|(it, from)| it.span.start >= from.span.start);
            Some(PrivateName { name, is_exposed })
        }));

        self.replace(it.body.span, |this| {
            this.write("{");
            this.evaluate_keys(elements);
            let test = method.as_ref().filter(|_| fields.iter().any(|field| field.computed));
            let test =
                test.map(|method| format!("(it,method)=>{method} in it&&it.{method}===method")).unwrap_or_default();
            this.write(format!("static{{$cg$class(this,\"{}\",{test})}}", this.text_range(it.span)));
            method.iter().for_each(|method| this.move_fields(method, &fields, elements));
            if let Some(fields) = constructor.fields.as_ref().filter(|_| !elements.iter().any(is_constructor)) {
                let call_super = if constructor.is_derived { "super(...arguments);" } else { "" };
                this.write(format!("constructor(){{{call_super}{fields}}}"));
            }
            for element in elements.iter().filter(|it| method.is_none() || instance_field(it).is_none()) {
                this.place(element.span(), |this| this.element(element, elements, &constructor));
                this.write(";");
            }
            this.write("}");
        });
        self.private_names.truncate(outer_count);
        self.is_strict = was_strict;
    }

    fn is_exposed(&self, name: &str) -> bool {
        self.private_names.iter().rfind(|it| it.name == name).is_some_and(|it| it.is_exposed)
    }

    pub(super) fn private_in(&mut self, it: &PrivateInExpression<'a>) {
        let name = &it.left.name;
        if !self.is_exposed(name) {
            return self.visit_expression(&it.right);
        }
        self.replace(it.span, |this| {
            this.write(format!("(it=>#{name} in it&&it.#$cg${name}!==$cg$absent)("));
            this.place_expression(&it.right);
            this.write(")");
        });
    }

    fn evaluate_keys(&mut self, elements: &[ClassElement<'a>]) {
        let computed = elements.iter().filter(|it| it.computed());
        let keys: Vec<_> = computed.filter_map(|it| it.property_key()?.as_expression()).collect();
        if keys.is_empty() {
            return;
        }
        self.write("static[$cg$holdKeys(");
        for key in keys {
            self.write("$cg$toKey(");
            self.place_expression(key);
            self.write("),");
        }
        self.write(")];");
    }

    fn element(&mut self, element: &ClassElement<'a>, all: &[ClassElement], constructor: &Constructor) {
        if let Some(key) = element.property_key().filter(|_| element.computed()) {
            self.replace(key.span(), |this| this.write(format!("$cg$heldKey({})", key_index(key, all))));
        }
        match element {
            ClassElement::MethodDefinition(method) => {
                self.give_a_home(method);
                let mut receiver = Receiver::default();
                receiver.constructor = is_constructor(element).then(|| constructor.clone());
                self.function(&method.value, self.without_static(method), receiver);
            }
            ClassElement::PropertyDefinition(field) if let Some(value) = &field.value => {
                self.within(Receiver::default(), |this| this.visit_expression(value));
            }
            ClassElement::StaticBlock(block) => {
                self.within(Receiver::default(), |this| this.statements_of_a_body(&block.body));
            }
            _ => {}
        }
    }

    /// A private getter or setter has no `super`, so it hands over to a private method.
    fn give_a_home(&mut self, accessor: &MethodDefinition) {
        let Some(name) = accessor.key.private_name().filter(|_| accessor.kind.is_accessor() && !accessor.r#static)
        else {
            return;
        };
        if accessor.value.span.source_text(self.text).contains("super") {
            let (kind, value) = if accessor.kind.is_set() { ("set", "value") } else { ("get", "") };
            self.replace(Span::new(accessor.key.span().end, accessor.value.span.start), |this| {
                this.write(format!("({value}){{return this.#$cg${kind}${name}({value})}}#$cg${kind}${name}"));
            });
        }
    }

    fn without_static(&self, method: &MethodDefinition) -> Span {
        let text = method.span.source_text(self.text);
        let shown = text.strip_prefix("static").filter(|_| method.r#static).unwrap_or(text).trim_start();
        Span::new(method.span.end - shown.len() as u32, method.span.end)
    }

    fn move_fields(&mut self, method: &str, fields: &[&PropertyDefinition<'a>], all: &[ClassElement]) {
        self.write(format!("{method}(){{"));
        if fields.iter().any(|field| field.computed) {
            self.write(format!("const $cg$keys=$cg$keysOf(this,this.{method});"));
        }
        self.within(Receiver::default(), |this| {
            fields.iter().for_each(|field| this.initialize(field, all));
        });
        self.write("if(0)()=>this}");
        for name in fields.iter().filter_map(|field| field.key.private_name()) {
            self.write(declare_private(&name, self.is_exposed(&name)));
        }
    }

    fn may_use_this(&self, value: &Expression) -> bool {
        !value.is_function()
            && ["this", "super", "eval"].iter().any(|word| value.span().source_text(self.text).contains(word))
    }

    fn initialize(&mut self, field: &PropertyDefinition<'a>, all: &[ClassElement]) {
        self.out.skip_to(field.span.start);
        let key = match &field.key {
            PropertyKey::PrivateIdentifier(key) => format!("\"#{}\"", key.name),
            PropertyKey::StaticIdentifier(key) => format!("\"{}\"", key.name),
            key if field.computed => format!("$cg$keys[{}]", key_index(key, all)),
            key => key.span().source_text(self.text).to_owned(),
        };
        self.write(match field.key.private_name() {
            Some(name) => format!("this.#{}{name}=(", if self.is_exposed(&name) { "$cg$" } else { "" }),
            None => format!("$cg$field(this,{key},"),
        });
        match &field.value {
            Some(value) => self.place_named(&key, value),
            None => self.write("void 0"),
        }
        self.write(");");
    }
}

pub struct PrivateName<'a> {
    name: &'a str,
    /// Whether it is a field that code can reach before it has its value.
    is_exposed: bool,
}

/// What a class's constructor has to know.
#[derive(Clone)]
pub struct Constructor {
    pub is_derived: bool,
    /// The call that gives the instance its fields.
    pub fields: Option<String>,
}

fn is_constructor(element: &ClassElement) -> bool {
    element.method_definition_kind().is_some_and(|kind| kind.is_constructor())
}

/// Its place among the computed keys.
fn key_index(key: &PropertyKey, all: &[ClassElement]) -> usize {
    all.iter().filter(|it| it.computed() && it.span().end <= key.span().start).count()
}

fn instance_field<'t, 'a>(element: &'t ClassElement<'a>) -> Option<&'t PropertyDefinition<'a>> {
    match element {
        ClassElement::PropertyDefinition(field) if !field.r#static => Some(field),
        _ => None,
    }
}

fn declare_private(name: &str, is_exposed: bool) -> String {
    if !is_exposed {
        return format!("#{name};");
    }
    let (store, check) = (format!("#$cg${name}"), format!("$cg$initialized(this.#$cg${name},\"#{name}\")"));
    format!("{store}=$cg$absent;get #{name}(){{return {check}}}set #{name}(value){{{check};this.{store}=value}}")
}
