//! Reading a call's arguments, with errors that name the field and what it takes.

use serde::de::DeserializeOwned;

use crate::base::{nearest, shorten};

/// Parses the JSON object `json`. The error is a sentence for whoever wrote the call.
pub fn parse_arguments<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    // Serde would also take an array, as the fields in order.
    if !json.trim_start().starts_with('{') {
        return Err(format!("the arguments must be one object, not {}", shorten(json.trim(), 60)));
    }
    let mut deserializer = serde_json::Deserializer::from_str(json);
    let arguments = serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
        let problem = explain(&without_position(error.inner()));
        match error.path().to_string().as_str() {
            "." | "?" => problem,
            path => format!("{}: {problem}", shorten(path, 200)),
        }
    })?;
    deserializer.end().map_err(|_| "there is text after the arguments' closing brace")?;
    Ok(arguments)
}

/// A place in JSON that the script's author never saw would only mislead.
fn without_position(error: &serde_json::Error) -> String {
    let (message, position) = (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
    message.strip_suffix(&position).unwrap_or(&message).to_owned()
}

fn explain(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    if message.starts_with("unknown field") || message.starts_with("unknown variant") {
        let typed = quoted.next().unwrap_or_default();
        if matches!(typed, "project" | "session_id") {
            return format!("`{typed}` belongs to the host; leave it out of calls inside a cell");
        }
        if let Some(meant) = nearest(typed, quoted) {
            return format!("{}; did you mean `{meant}`?", shorten(message, 600));
        }
    }
    if message.contains("hex escape") || message.contains("surrogate") {
        return "the text holds half of a surrogate pair, which no file can store; use toWellFormed()".into();
    }
    let Some((found, expected)) = message.rsplit_once(", expected ") else { return shorten(message, 600) };
    let expected = match expected {
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number, 0 or more",
        "a sequence" => "an array",
        other if other.starts_with("a nonzero") => "a whole number, 1 or more",
        other if other.starts_with("struct ") || other.starts_with("internally tagged") => "an object",
        other => other,
    };
    format!("{}, expected {expected}", shorten(found, 200))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    #[expect(dead_code, reason = "only the errors matter")]
    struct Arguments {
        items: Vec<u32>,
        old_text: Option<String>,
    }

    #[test]
    fn errors_name_the_field_and_what_it_takes() {
        for (json, expected) in [
            ("[[1]]", "must be one object, not [[1]]"),
            ("{}", "missing field `items`"),
            (r#"{"items": [1, -2]}"#, "items[1]: invalid value: integer `-2`, expected a whole number, 0 or more"),
            (r#"{"items": "a"}"#, "items: invalid type: string \"a\", expected an array"),
            (r#"{"items": [], "oldText": ""}"#, "did you mean `old_text`?"),
            (r#"{"items": [], "project": ""}"#, "`project` belongs to the host"),
            (r#"{"items": [], "old_text": "\ud800"}"#, "half of a surrogate pair"),
            (r#"{"items": []} x"#, "text after"),
        ] {
            let error = parse_arguments::<Arguments>(json).unwrap_err();
            assert!(error.contains(expected), "{json}: {error}");
        }
    }
}
