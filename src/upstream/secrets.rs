//! A server's credentials, and their removal from all that it says.

use serde_json::Value;

/// A shorter value is a setting such as `1` or `true`, and hiding it would garble every reply.
const SHORTEST_BYTES: usize = 6;
const MARK: &str = "[redacted]";

/// Longest first, so that one which holds another goes whole.
#[derive(Clone)]
pub struct Secrets(Vec<Secret>);

/// Encoders differ in which characters they escape, so each may come in any of its spellings.
#[derive(Clone)]
struct Secret {
    plain: String,
    /// Each character, with its escapes for JSON and for a URL.
    characters: Vec<(char, Vec<String>)>,
}

impl Secret {
    fn new(plain: &str) -> Self {
        let escapes = |character: char| {
            let text = character.to_string();
            let json = Value::from(&*text).to_string();
            let mut escapes = vec![
                text.bytes().map(|byte| format!("%{byte:02x}")).collect(),
                text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
            ];
            escapes.extend(match character {
                ' ' => Some("+".into()),
                '/' => Some("\\/".into()),
                _ => json.contains('\\').then(|| json[1..json.len() - 1].to_owned()),
            });
            (character, escapes)
        };
        Self { plain: plain.to_owned(), characters: plain.chars().map(escapes).collect() }
    }

    /// What follows this secret, if `text` starts with it.
    fn strip_from<'t>(&self, text: &'t str) -> Option<&'t str> {
        // A `%` or a `\` may start an escape or stand for itself, so `text` is read each way.
        let strip_as = |marks: &&str| {
            self.characters.iter().try_fold(text, |rest, (character, escapes)| {
                let is_next = |it: &&String| rest.get(..it.len()).is_some_and(|next| next.eq_ignore_ascii_case(it));
                let escape = escapes.iter().find(is_next).filter(|it| it.starts_with(|mark| marks.contains(mark)));
                escape.map(|escape| &rest[escape.len()..]).or_else(|| rest.strip_prefix(*character))
            })
        };
        [r"\%+", r"\", "%+", ""].iter().find_map(strip_as)
    }
}

impl Secrets {
    pub fn in_variables<'a>(names: impl Iterator<Item = &'a String>) -> Self {
        Self::new(names.filter_map(std::env::var_os).map(|value| value.to_string_lossy().into_owned()).collect())
    }

    /// A server may log a value a line at a time.
    fn new(values: Vec<String>) -> Self {
        let parts = values.iter().flat_map(|value| value.trim().lines().chain([value.trim()]));
        let mut parts: Vec<_> = parts.filter(|part| part.len() >= SHORTEST_BYTES).collect();
        parts.sort_by_key(|part| std::cmp::Reverse((part.len(), *part)));
        parts.dedup();
        Self(parts.into_iter().map(Secret::new).collect())
    }

    pub fn redact(&self, mut text: &str) -> String {
        let mut redacted = String::with_capacity(text.len());
        while let Some(next) = text.chars().next() {
            let after_secret = self.0.iter().find_map(|secret| secret.strip_from(text));
            let (plain, after_character) = text.split_at(next.len_utf8());
            redacted.push_str(if after_secret.is_some() { MARK } else { plain });
            text = after_secret.unwrap_or(after_character);
        }
        redacted
    }

    pub fn redact_json(&self, value: Value) -> Value {
        match value {
            _ if self.0.is_empty() => value,
            Value::String(text) => self.redact(&text).into(),
            Value::Number(number) if self.0.iter().any(|secret| secret.plain == number.to_string()) => MARK.into(),
            Value::Array(items) => items.into_iter().map(|item| self.redact_json(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(name, field)| (self.redact(&name), self.redact_json(field))).collect()
            }
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_goes_in_every_form_and_a_setting_stays() {
        let secrets = Secrets::new(["p\"ss/word", "12345678", "true"].map(String::from).into());
        let said = json!({"p\"ss/word": [r#"{"key":"p\"ss/word"}"#, "?key=p%22ss%2Fword", 12_345_678, "true"]});
        let expected = json!({MARK: [r#"{"key":"[redacted]"}"#, "?key=[redacted]", MARK, "true"]});
        assert_eq!(secrets.redact_json(said), expected);
    }

    #[test]
    fn it_does_not_matter_which_characters_an_encoder_escapes() {
        let secrets = Secrets::new(vec!["pä ss+/*%25😀".into()]);
        for said in ["pä ss+/*%25😀", "p%C3%A4%20ss%2B/%2A%2525%F0%9F%98%80", "p%c3%a4+ss%2b%2f*%2525%f0%9f%98%80"] {
            assert_eq!(secrets.redact(&format!("é={said}&")), "é=[redacted]&");
        }
        assert_eq!(secrets.redact(r"p\u00e4 ss+\/*%25\ud83d\ude00"), MARK);
    }
}
