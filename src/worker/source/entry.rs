//! Decides what a cell runs and returns: a final expression, a lone function or a default export.

use oxc_ast::ast::{
    BindingPattern, Declaration, ExportDefaultDeclaration, ExportDefaultDeclarationKind as Exported, Expression,
    FormalParameters, Program, Statement,
};
use oxc_span::{GetSpan, Span};

use super::Mistake;
use super::patch::Patch;
use super::sites::Sites;
use crate::worker::advice;

/// Holds a default export that has no name.
const DEFAULT: &str = "$cg$default";

#[derive(Default)]
pub struct Entry {
    /// Code for the end of the cell.
    pub epilogue: String,
    pub warning: Option<String>,
}

/// A function that is declared at the top level.
struct Declared<'t, 'a> {
    name: &'a str,
    span: Span,
    parameters: &'t FormalParameters<'a>,
}

impl Declared<'_, '_> {
    /// Whether the script leaves it to the cell to call it. `export` is a mention that does not count.
    fn is_unused(&self, sites: &Sites, text: &str, export: Span) -> bool {
        sites.mentions(self.name, text).all(|it| self.span.contains_inclusive(it) || export.contains_inclusive(it))
    }

    fn call(&self) -> Entry {
        Entry { epilogue: format!("return {}({})", self.name, arguments(self.parameters)), warning: None }
    }
}

pub fn arrange(tree: &Program, sites: &Sites, patch: &mut Patch) -> Result<Entry, Mistake> {
    let text = tree.source_text;
    let (mut statements, mut default) = (Vec::new(), None);
    for statement in &tree.body {
        match statement {
            Statement::ImportDeclaration(import) => super::imports::hoist(import, patch),
            Statement::ExportAllDeclaration(_)
            | Statement::ExportFromDeclaration(_)
            | Statement::TSImportEqualsDeclaration(_) => {
                return Err(Mistake::at(statement.span().start, format!("SyntaxError: {}", advice::NO_MODULES)));
            }
            Statement::ExportNamedDeclaration(export) => patch.replace(export.span, ";"),
            Statement::ExportDefaultDeclaration(export) => default = Some(export),
            Statement::ExportDeclaration(export) => {
                patch.erase(Span::new(export.span.start, export.declaration.span().start));
                statements.push(statement);
            }
            Statement::EmptyStatement(_) => {}
            _ => statements.push(statement),
        }
    }
    statements.retain(|statement| !declaration(statement).is_some_and(super::typescript::is_erased));
    let functions: Vec<_> = statements.iter().filter_map(|it| declared_function(declaration(it)?)).collect();

    if let Some(export) = default
        && let Some(entry) = default_export(export, &functions, sites, text, patch)
    {
        return Ok(entry);
    }
    // Function declarations are hoisted, so an expression before them is still the last to run.
    let is_hoisted = |it: &Statement| matches!(declaration(it), Some(Declaration::FunctionDeclaration(_)));
    match statements.iter().rfind(|statement| !is_hoisted(statement)) {
        Some(Statement::ExpressionStatement(last)) => {
            let span = last.expression.span();
            match function_parameters(&last.expression) {
                Some(parameters) => patch.wrap(span, "return (", format!(")({})", arguments(parameters)), span.start),
                None => patch.insert(span.start, "return "),
            }
            return Ok(Entry::default());
        }
        // A string on its own parses as a directive.
        None if statements.is_empty() => {
            tree.directives.last().into_iter().for_each(|last| patch.insert(last.span.start, "return "));
        }
        _ => {}
    }
    if statements.iter().any(|statement| declaration(statement).is_none()) {
        return Ok(Entry::default());
    }
    let main = functions.iter().find(|function| statements.len() == 1 || function.name == "main");
    Ok(match main.filter(|main| main.is_unused(sites, text, Span::default())) {
        Some(main) => main.call(),
        None if functions.len() > 1 && functions.len() == statements.len() => {
            Entry { warning: Some(advice::NOTHING_CALLED.to_owned()), ..Entry::default() }
        }
        None => Entry::default(),
    })
}

/// `None` if the script itself calls the function that it exports.
fn default_export(
    export: &ExportDefaultDeclaration,
    functions: &[Declared],
    sites: &Sites,
    text: &str,
    patch: &mut Patch,
) -> Option<Entry> {
    let span = export.declaration.span();
    let keywords = Span::new(export.span.start, span.start);
    let call_if_unused = |function: &Declared| function.is_unused(sites, text, export.span).then(|| function.call());
    let parameters = match &export.declaration {
        Exported::FunctionDeclaration(function) if let Some(name) = function.name() => {
            patch.erase(keywords);
            return call_if_unused(&Declared { name: name.as_str(), span, parameters: &function.params });
        }
        Exported::Identifier(name) if let Some(function) = functions.iter().find(|it| name.name == it.name) => {
            patch.replace(export.span, ";");
            return call_if_unused(function);
        }
        Exported::ClassDeclaration(class) if class.id.is_some() => {
            patch.erase(keywords);
            return None;
        }
        Exported::TSInterfaceDeclaration(_) => {
            patch.erase(keywords);
            return None;
        }
        Exported::FunctionDeclaration(function) => Some(&*function.params),
        other => other.as_expression().and_then(function_parameters),
    };
    patch.replace(keywords, format!("const {DEFAULT} = "));
    patch.end_statement(export.span.end, ";");
    let arguments = parameters.map(arguments).unwrap_or_default();
    let epilogue = format!("return typeof {DEFAULT} === 'function' ? {DEFAULT}({arguments}) : {DEFAULT}");
    Some(Entry { epilogue, warning: None })
}

/// An entry function gets what its parameters ask for by name, and otherwise the cell's input.
fn arguments(parameters: &FormalParameters) -> String {
    let is_global = |name: &str| ["tools", "text", "console", "input"].contains(&name);
    let arguments = parameters.items.iter().map(|parameter| match &parameter.pattern {
        BindingPattern::BindingIdentifier(it) if is_global(&it.name) => format!("globalThis.{}", it.name),
        BindingPattern::ObjectPattern(it) if it.properties.iter().any(|it| it.key.is_specific_static_name("tools")) => {
            "globalThis".to_owned()
        }
        _ if parameters.items.len() == 1 => "globalThis.input".to_owned(),
        _ => "void 0".to_owned(),
    });
    arguments.collect::<Vec<_>>().join(",")
}

pub fn declaration<'t, 'a>(statement: &'t Statement<'a>) -> Option<&'t Declaration<'a>> {
    match statement {
        Statement::ExportDeclaration(export) => Some(&export.declaration),
        _ => statement.as_declaration(),
    }
}

fn declared_function<'t, 'a>(declaration: &'t Declaration<'a>) -> Option<Declared<'t, 'a>> {
    let (name, parameters) = match declaration {
        Declaration::FunctionDeclaration(function) => (function.name()?, &*function.params),
        Declaration::VariableDeclaration(variables) if let [only] = &variables.declarations[..] => {
            (only.id.get_identifier_name()?, function_parameters(only.init.as_ref()?)?)
        }
        _ => return None,
    };
    Some(Declared { name: name.as_str(), span: declaration.span(), parameters })
}

fn function_parameters<'t, 'a>(expression: &'t Expression<'a>) -> Option<&'t FormalParameters<'a>> {
    match expression.get_inner_expression() {
        Expression::ArrowFunctionExpression(arrow) => Some(&arrow.params),
        Expression::FunctionExpression(function) => Some(&function.params),
        _ => None,
    }
}
