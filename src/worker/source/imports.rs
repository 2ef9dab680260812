//! Makes an `import` a declaration at the start of the cell.

use oxc_ast::ast::{ImportDeclaration, ImportDeclarationSpecifier as Specifier};
use serde_json::Value;

use super::patch::Patch;

pub fn hoist(import: &ImportDeclaration, patch: &mut Patch) {
    patch.replace(import.span, ";");
    let is_a_type = |it: &&Specifier| matches!(it, Specifier::ImportSpecifier(it) if it.import_kind.is_type());
    let values: Vec<_> = import.specifiers.iter().flatten().filter(|it| !is_a_type(it)).collect();
    if import.import_kind.is_type() || (import.specifiers.is_some() && values.is_empty()) {
        return;
    }
    let module = Value::from(import.source.value.as_str());
    if values.is_empty() {
        patch.hoist(format!("$cg$module({module});"), import.span.start);
    }
    for specifier in values {
        let export = |name: &str| format!("$cg$module({module},{0})[{0}]", Value::from(name));
        let value = match specifier {
            Specifier::ImportSpecifier(it) => export(&it.imported.name()),
            Specifier::ImportDefaultSpecifier(_) => export("default"),
            Specifier::ImportNamespaceSpecifier(_) => format!("$cg$module({module})"),
        };
        patch.hoist(format!("const {}={value};", specifier.local().name), import.span.start);
    }
}
