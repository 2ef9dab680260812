//! The JSON messages of `cargo --message-format=json`.

use serde::Deserialize;

use crate::toolchains::Severity;
use crate::toolchains::output::Collector;
use crate::toolchains::output::text::Position;
use crate::toolchains::toolchain::Message;

#[derive(Deserialize)]
struct Envelope {
    message: CompilerMessage,
}

#[derive(Deserialize)]
struct CompilerMessage {
    level: String,
    message: String,
    code: Option<Code>,
    #[serde(default)]
    spans: Vec<Span>,
    #[serde(default)]
    children: Vec<CompilerMessage>,
    rendered: Option<String>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    line_start: u32,
    column_start: u32,
    is_primary: bool,
    label: Option<String>,
    suggested_replacement: Option<String>,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

const REASONS: [&str; 4] = ["compiler-message", "compiler-artifact", "build-script-executed", "build-finished"];

fn reason(line: &str) -> Option<&str> {
    Some(line.strip_prefix(r#"{"reason":""#)?.split_once('"')?.0)
}

pub fn read(line: &str, found: &mut Collector) -> Option<Message> {
    let reason = reason(line).filter(|reason| REASONS.contains(reason))?;
    let rendered = if reason == "compiler-message" { collect(line, found) } else { None };
    Some(rendered.map_or(Message::Silent, Message::Rendered))
}

/// Collects a compiler's diagnostic. If it is new, gives it as the compiler would have printed it.
fn collect(line: &str, found: &mut Collector) -> Option<String> {
    let Ok(Envelope { message }) = serde_json::from_str(line) else {
        found.omit();
        return Some("[a compiler message was too long or too damaged to read]".into());
    };
    let severity = match message.level.as_str() {
        "warning" => Severity::Warning,
        level if level.starts_with("error") => Severity::Error,
        _ => return None,
    };
    let primary = message.spans.iter().find(|span| span.is_primary);
    if primary.is_none() && crate::toolchains::output::compilers::is_tally(&message.message) {
        return None;
    }
    let mut text = match primary.and_then(|span| span.label.as_deref()) {
        Some(label) if !label.is_empty() => format!("{}: {label}", message.message),
        _ => message.message.clone(),
    };
    text.extend(message.children.iter().filter(|it| it.level == "help").map(help));
    let place = primary.map(|span| place(span, found));
    let code = message.code.as_ref().map(|code| code.code.as_str());
    let is_new = found.diagnostic(severity, code, &crate::toolchains::output::text::printable(&text), place);
    let rendered = message.rendered.filter(|_| is_new)?;
    Some(rendered.strip_suffix('\n').unwrap_or(&rendered).to_owned())
}

fn help(CompilerMessage { message, spans, .. }: &CompilerMessage) -> String {
    let replacements = spans.iter().filter_map(|it| it.suggested_replacement.as_deref()).map(str::trim);
    let quoted: Vec<_> = replacements.filter(|it| !it.is_empty()).take(5).map(|it| format!("`{it}`")).collect();
    if quoted.is_empty() { format!("\nhelp: {message}") } else { format!("\nhelp: {message}: {}", quoted.join(", ")) }
}

/// An error inside another crate's macro is placed where the workspace uses that macro.
fn place(span: &Span, found: &Collector) -> Position {
    let of = |span: &Span| Position {
        file: span.file_name.clone(),
        line: Some(span.line_start),
        column: Some(span.column_start),
    };
    let outwards = std::iter::successors(Some(span), |span| Some(&span.expansion.as_ref()?.span));
    outwards.map(of).find(|place| found.is_inside(place)).unwrap_or_else(|| of(span))
}
