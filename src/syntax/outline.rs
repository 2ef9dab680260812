//! What a file declares. The grammars' kinds of node rarely clash, so one table serves all the languages.

use ast_grep_language::LanguageExt;

use super::search::Tree;
use super::{Language, Symbol};

/// Nodes that declare nothing themselves, but whose children do. Nothing leads into a function's body.
const CONTAINERS: &str = "ERROR declaration_list field_declaration_list enum_variant_list foreign_mod_item block \
    decorated_definition if_statement elif_clause else_clause try_statement except_clause finally_clause with_statement \
    expression_statement export_statement class_body lexical_declaration variable_declaration ambient_declaration \
    statement_block interface_body enum_body enum_body_declarations annotation_type_body type_declaration \
    const_declaration var_declaration var_spec_list struct_type interface_type preproc_if preproc_ifdef preproc_elif \
    preproc_else linkage_specification enumerator_list";
const FUNCTIONS: &str = "function_item function_signature_item function_definition function_declaration \
    generator_function_declaration function_signature function_expression generator_function arrow_function";
const METHODS: &str = "method_definition method_declaration method_signature abstract_method_signature method_elem \
    annotation_type_element_declaration";
/// Each kind of symbol, with the nodes that declare one. The members of those up to `module` are listed too.
const KINDS: [(&str, &str); 16] = [
    ("class", "class_definition class_declaration abstract_class_declaration record_declaration class"),
    ("struct", "struct_item union_item struct_specifier union_specifier struct_type"),
    ("enum", "enum_item enum_declaration enum_specifier"),
    ("interface", "interface_declaration annotation_type_declaration interface_type"),
    ("trait", "trait_item"),
    ("impl", "impl_item"),
    ("module", "mod_item internal_module module"),
    ("function", FUNCTIONS),
    ("method", METHODS),
    ("constructor", "constructor_declaration compact_constructor_declaration"),
    ("field", "field_declaration field_definition public_field_definition property_signature"),
    ("enum_member", "enum_variant enum_assignment enum_constant enumerator property_identifier"),
    (
        "type",
        "type_item associated_type type_alias_declaration type_alias_statement type_spec type_alias type_definition",
    ),
    ("constant", "const_item const_spec constant_declaration"),
    ("variable", "static_item var_spec variable_declarator assignment assignment_expression declaration"),
    ("macro", "macro_definition preproc_def preproc_function_def"),
];
const WITH_MEMBERS: usize = 7;

/// Each is followed by its members.
pub fn symbols(language: Language, text: &str) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    collect(&language.grammar().ast_grep(text).root(), None, &mut symbols);
    symbols
}

/// `parent` is the name and the kind of the symbol that `holder` lies in.
fn collect(holder: &Tree, parent: Option<(&str, &str)>, symbols: &mut Vec<Symbol>) {
    for node in holder.children().filter(Tree::is_named) {
        let Some(kind) = kind_of(&node).filter(|_| !is_among(CONTAINERS, &node)) else {
            if is_among(CONTAINERS, &node) {
                collect(&node, parent, symbols);
            }
            continue;
        };
        let kind = if kind == "function" && parent.is_some_and(|it| it.1 != "module") { "method" } else { kind };
        let (start_line, names) = (node.start_pos().line() + 1, names(&node));
        let end_line = start_line + node.text().trim_end().matches('\n').count();
        for name in names.iter().cloned() {
            symbols.push(Symbol {
                name,
                kind: kind.into(),
                start_line,
                end_line,
                parent: parent.map(|it| it.0.into()),
            });
        }
        let inner = names.first().map(|name| (&**name, kind)).or(parent);
        if KINDS[..WITH_MEMBERS].iter().any(|it| it.0 == kind) {
            collect(&value_of(&node).unwrap_or(node), inner, symbols);
        }
    }
}

fn is_among(kinds: &str, node: &Tree) -> bool {
    kinds.split(' ').any(|it| it == node.kind())
}

fn listed_kind(node: &Tree) -> Option<&'static str> {
    // In C, `struct a` with no body only uses the type.
    let is_use = node.kind().ends_with("_specifier") && node.field("body").is_none();
    KINDS.iter().find(|(_, nodes)| is_among(nodes, node) && !is_use).map(|it| it.0)
}

/// The function, class or type that a declaration only gives a name to.
fn value_of<'a>(node: &Tree<'a>) -> Option<Tree<'a>> {
    let value = ["value", "right", "type"].into_iter().find_map(|it| node.field(it))?;
    let is_named_here = is_among("variable_declarator assignment_expression type_spec type_definition", node);
    (is_named_here && listed_kind(&value).is_some_and(|it| it != "variable")).then_some(value)
}

fn kind_of(node: &Tree) -> Option<&'static str> {
    if let Some(value) = value_of(node) {
        return listed_kind(&value);
    }
    let declarators = std::iter::successors(node.field("declarator"), |it| it.field("declarator"));
    let is_prototype = |it: Tree| {
        it.kind() == "function_declarator" && it.field("declarator").is_some_and(|name| name.kind() == "identifier")
    };
    match &*node.kind() {
        "assignment_expression" => None,
        "declaration" if declarators.into_iter().any(is_prototype) => Some("function"),
        "variable_declarator" if node.parent()?.child(0)?.kind() == "const" => Some("constant"),
        _ => listed_kind(node),
    }
}

/// One declaration may have several. C puts each inside its declarator.
fn names(node: &Tree) -> Vec<String> {
    let field = match &*node.kind() {
        kind if kind.ends_with("identifier") || kind == "primitive_type" => return vec![node.text().into()],
        "parenthesized_declarator" => {
            return node.children().filter(Tree::is_named).flat_map(|it| names(&it)).collect();
        }
        "impl_item" => "type",
        "field_definition" => "property",
        "assignment" | "assignment_expression" | "type_alias_statement" => "left",
        _ => "name",
    };
    let own = node.field_children(field).filter(Tree::is_named).map(|it| it.text().into_owned());
    let mut all: Vec<_> = own.chain(node.field_children("declarator").flat_map(|it| names(&it))).collect();
    if all.is_empty() && node.parent().is_some_and(|it| it.kind() == "export_statement") {
        all.push("default".into());
    }
    all
}
