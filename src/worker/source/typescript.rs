//! Erases TypeScript's types, and writes out its enums and parameter properties.

use oxc_ast::ast::{
    Class, ClassElement, Declaration, Expression, FormalParameter, Function, MethodDefinition, Program, Statement,
    TSAsExpression, TSEnumDeclaration, TSInterfaceDeclaration, TSNamespaceDeclarationBody, TSNonNullExpression,
    TSSatisfiesExpression, TSTypeAnnotation, TSTypeAssertion, TSTypeParameterDeclaration, TSTypeParameterInstantiation,
    VariableDeclarator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use oxc_syntax::scope::ScopeFlags;

use super::Mistake;
use super::patch::Patch;

const MODIFIERS: &[&str] = &["public", "private", "protected", "readonly", "override"];

/// Opens the function that fills an enum. `$cg$add` defines one member, and a number maps back to its name.
const ENUM_START: &str = "($cg$enum => { let $cg$next = 0; const $cg$add = (name, value = $cg$next) => { \
    $cg$enum[name] = value; if (typeof value !== 'string') { $cg$enum[value] = name; $cg$next = value + 1 } \
    return value };";

pub fn erase(tree: &Program, patch: &mut Patch) -> Result<(), Mistake> {
    let mut eraser = Eraser { text: tree.source_text, patch, unsupported: None };
    eraser.visit_program(tree);
    eraser.unsupported.map_or(Ok(()), Err)
}

struct Eraser<'p> {
    text: &'p str,
    patch: &'p mut Patch,
    unsupported: Option<Mistake>,
}

impl Eraser<'_> {
    /// For a stretch that holds only keywords, punctuation and comments, where the tree has no spans.
    fn erase_tokens(&mut self, start: u32, end: u32, tokens: &[&str]) {
        let stretch = self.text.get(start as usize..end as usize).unwrap_or_default();
        for (index, token) in tokens.iter().flat_map(|token| stretch.match_indices(token)) {
            self.patch.erase(Span::sized(start + index as u32, token.len() as u32));
        }
    }

    fn keep_only(&mut self, whole: Span, expression: &Expression) {
        self.patch.erase(Span::new(expression.span().end, whole.end));
        self.visit_expression(expression);
    }

    fn write_enum(&mut self, declaration: &TSEnumDeclaration) {
        let name = declaration.id.name;
        let (mut pending, mut from) = (format!("var {name} = {ENUM_START}"), declaration.span.start);
        for member in &declaration.body.members {
            let key = member.id.static_name();
            // Later members may use this one by its bare name.
            let is_name = oxc_syntax::identifier::is_identifier_name(&key) && key != name.as_str();
            if is_name && !oxc_syntax::keyword::is_reserved_keyword(&key) {
                pending += &format!("const {key} = ");
            }
            pending += &format!("$cg$add({}", serde_json::Value::from(key.as_str()));
            if let Some(value) = &member.initializer {
                self.patch.replace(Span::new(from, value.span().start), std::mem::take(&mut pending) + ",");
                self.visit_expression(value);
                from = value.span().end;
            }
            pending += ");";
        }
        self.patch
            .replace(Span::new(from, declaration.span.end), format!("{pending} return $cg$enum }})({name} ??= {{}});"));
    }

    /// TypeScript declares them before all other fields, which decides the order of an instance's keys.
    fn declare_parameter_properties(&mut self, class: &Class) {
        let methods = class.body.body.iter().filter_map(|it| match it {
            ClassElement::MethodDefinition(method) => Some(method),
            _ => None,
        });
        let fields: String = methods.flat_map(|it| parameter_properties(it)).map(|name| format!("{name};")).collect();
        if !fields.is_empty() {
            self.patch.insert(class.body.span.start + 1, fields);
        }
    }

    fn assign_parameter_properties(&mut self, constructor: &MethodDefinition) {
        let names = parameter_properties(constructor);
        let assignments: String = names.map(|name| format!(";this.{name} = {name};")).collect();
        let Some(body) = constructor.value.body.as_ref().filter(|_| !assignments.is_empty()) else { return };
        let calls_super = |it: &&Statement| matches!(it, Statement::ExpressionStatement(it) if it.expression.is_super_call_expression());
        let offset = body.statements.iter().find(calls_super).map_or(body.span.start + 1, |call| call.span().end);
        self.patch.insert(offset, assignments);
    }
}

fn parameter_properties<'a>(constructor: &'a MethodDefinition) -> impl Iterator<Item = &'a str> {
    let properties = constructor.value.params.items.iter().filter(|parameter| parameter.has_modifier());
    properties.filter_map(|parameter| Some(parameter.pattern.get_identifier_name()?.as_str()))
}

/// Whether a declaration leaves nothing behind at run time.
pub fn is_erased(declaration: &Declaration) -> bool {
    match declaration {
        Declaration::TSTypeAliasDeclaration(_) | Declaration::TSInterfaceDeclaration(_) => true,
        Declaration::FunctionDeclaration(function) => function.body.is_none(),
        Declaration::TSNamespaceDeclaration(namespace)
            if let TSNamespaceDeclarationBody::TSModuleBlock(block) = &namespace.body =>
        {
            namespace.declare || block.body.iter().all(|inner| super::entry::declaration(inner).is_some_and(is_erased))
        }
        _ => declaration.declare(),
    }
}

impl<'a> Visit<'a> for Eraser<'_> {
    fn visit_declaration(&mut self, it: &Declaration<'a>) {
        match it {
            // The semicolon keeps the statements on either side apart.
            _ if is_erased(it) => self.patch.replace(it.span(), ";"),
            Declaration::TSEnumDeclaration(declaration) => self.write_enum(declaration),
            Declaration::TSNamespaceDeclaration(namespace) => {
                let message = "SyntaxError: a namespace may hold only types here. Use a plain object for values.";
                self.unsupported.get_or_insert(Mistake::at(namespace.span.start, message));
            }
            _ => walk::walk_declaration(self, it),
        }
    }

    fn visit_ts_interface_declaration(&mut self, it: &TSInterfaceDeclaration<'a>) {
        self.patch.replace(it.span, ";");
    }

    fn visit_ts_type_annotation(&mut self, it: &TSTypeAnnotation<'a>) {
        self.patch.erase(it.span);
    }

    fn visit_ts_type_parameter_declaration(&mut self, it: &TSTypeParameterDeclaration<'a>) {
        // Line breaks after it go too, since `return` and `async` must stay on the line of what follows.
        let rest = &self.text[it.span.end as usize..];
        self.patch.replace(it.span.expand_right((rest.len() - rest.trim_start().len()) as u32), " ");
    }

    fn visit_ts_type_parameter_instantiation(&mut self, it: &TSTypeParameterInstantiation<'a>) {
        self.patch.erase(it.span);
    }

    fn visit_ts_as_expression(&mut self, it: &TSAsExpression<'a>) {
        self.keep_only(it.span, &it.expression);
    }

    fn visit_ts_satisfies_expression(&mut self, it: &TSSatisfiesExpression<'a>) {
        self.keep_only(it.span, &it.expression);
    }

    fn visit_ts_non_null_expression(&mut self, it: &TSNonNullExpression<'a>) {
        self.keep_only(it.span, &it.expression);
    }

    fn visit_ts_type_assertion(&mut self, it: &TSTypeAssertion<'a>) {
        // The brackets keep `() => <T>{}` an object.
        self.patch.wrap(it.span, "(", ")", it.span.start);
        self.patch.erase(Span::new(it.span.start, it.expression.span().start));
        self.visit_expression(&it.expression);
    }

    fn visit_variable_declarator(&mut self, it: &VariableDeclarator<'a>) {
        if let Some(annotation) = &it.type_annotation {
            self.erase_tokens(it.id.span().end, annotation.span.start, &["!"]);
        }
        walk::walk_variable_declarator(self, it);
    }

    fn visit_formal_parameter(&mut self, it: &FormalParameter<'a>) {
        self.erase_tokens(it.span.start, it.pattern.span().start, MODIFIERS);
        if it.optional {
            let end = it.type_annotation.as_ref().map_or(it.span.end, |annotation| annotation.span.start);
            self.erase_tokens(it.pattern.span().end, end, &["?"]);
        }
        walk::walk_formal_parameter(self, it);
    }

    fn visit_function(&mut self, it: &Function<'a>, flags: ScopeFlags) {
        if let Some(this) = &it.this_param {
            let next =
                it.params.items.first().map(|first| first.span).or(it.params.rest.as_ref().map(|rest| rest.span));
            self.patch.erase(Span::new(this.span.start, next.map_or(it.params.span.end - 1, |next| next.start)));
        }
        walk::walk_function(self, it, flags);
    }

    fn visit_class(&mut self, it: &Class<'a>) {
        if it.r#abstract {
            self.erase_tokens(it.span.start, it.span.start + "abstract".len() as u32, &["abstract"]);
        }
        if let Some(first) = it.implements.first()
            && let Some(keyword) = self.text[..first.span.start as usize].rfind("implements")
        {
            self.patch.erase(Span::new(keyword as u32, it.body.span.start));
        }
        self.declare_parameter_properties(it);
        walk::walk_class(self, it);
    }

    fn visit_class_element(&mut self, it: &ClassElement<'a>) {
        let (key, after_key) = match it {
            ClassElement::MethodDefinition(method) if method.value.body.is_some() => {
                self.assign_parameter_properties(method);
                (&method.key, method.value.span.start)
            }
            ClassElement::PropertyDefinition(field) if !field.declare && !it.is_abstract() => {
                let next = field.type_annotation.as_ref().map(|it| it.span).or(field.value.as_ref().map(GetSpan::span));
                (&field.key, next.map_or(field.span.end, |next| next.start))
            }
            ClassElement::StaticBlock(_) | ClassElement::AccessorProperty(_) => {
                return walk::walk_class_element(self, it);
            }
            _ => return self.patch.replace(it.span(), ";"),
        };
        self.erase_tokens(it.span().start, key.span().start, MODIFIERS);
        self.erase_tokens(key.span().end, after_key, &["?", "!"]);
        walk::walk_class_element(self, it);
    }
}
