//! The JSON messages of `cargo --message-format=json`.

use serde::Deserialize;

use super::Collector;
use super::text::Place;
use crate::validation::Severity;

#[derive(Deserialize)]
struct Envelope {
    message: Message,
}

#[derive(Deserialize)]
struct Message {
    level: String,
    message: String,
    code: Option<Code>,
    #[serde(default)]
    spans: Vec<Span>,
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

pub fn is_message(line: &str) -> bool {
    reason(line).is_some_and(|reason| REASONS.contains(&reason))
}

/// Collects a compiler's diagnostic. If it is new, gives it as the compiler would have printed it.
pub fn read(line: &str, found: &mut Collector) -> Option<String> {
    if reason(line) != Some("compiler-message") {
        return None;
    }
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
    if primary.is_none() && super::compilers::is_tally(&message.message) {
        return None;
    }
    let text = match primary.and_then(|span| span.label.as_deref()) {
        Some(label) if !label.is_empty() => format!("{}: {label}", message.message),
        _ => message.message.clone(),
    };
    let place = primary.map(|span| place(span, found));
    let code = message.code.as_ref().map(|code| code.code.as_str());
    let is_new = found.diagnostic(severity, code, &super::text::printable(&text), place);
    let rendered = message.rendered.filter(|_| is_new)?;
    Some(rendered.strip_suffix('\n').unwrap_or(&rendered).to_owned())
}

/// An error inside another crate's macro is placed where the workspace uses that macro.
fn place(span: &Span, found: &Collector) -> Place {
    let of = |span: &Span| Place {
        file: span.file_name.clone(),
        line: Some(span.line_start),
        column: Some(span.column_start),
    };
    let outwards = std::iter::successors(Some(span), |span| Some(&span.expansion.as_ref()?.span));
    outwards.map(of).find(|place| found.is_inside(place)).unwrap_or_else(|| of(span))
}
