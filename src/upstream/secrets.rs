//! A server's credentials, and their removal from all that it says.

use serde_json::Value;

/// A shorter value is a setting such as `1` or `true`, and hiding it would garble every reply.
const SHORTEST_BYTES: usize = 6;
const MARK: &str = "[redacted]";

/// Longest first, so that one which holds another goes whole.
#[derive(Clone)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn in_variables<'a>(names: impl Iterator<Item = &'a String>) -> Self {
        Self::new(names.filter_map(std::env::var_os).map(|value| value.to_string_lossy().into_owned()))
    }

    /// A server may quote a value as JSON or in a URL, or log it a line at a time.
    fn new(values: impl Iterator<Item = String>) -> Self {
        let mut forms = Vec::new();
        for value in values.filter(|value| value.len() >= SHORTEST_BYTES) {
            let (value, quoted) = (value.trim(), Value::from(value.trim()).to_string());
            forms.extend([value, &quoted[1..quoted.len() - 1]].into_iter().chain(value.lines()).map(str::to_owned));
            forms.push(url::form_urlencoded::byte_serialize(value.as_bytes()).collect());
        }
        forms.retain(|form| form.len() >= SHORTEST_BYTES);
        forms.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        forms.dedup();
        Self(forms)
    }

    pub fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MARK))
    }

    pub fn redact_json(&self, value: Value) -> Value {
        match value {
            _ if self.0.is_empty() => value,
            Value::String(text) => self.redact(&text).into(),
            Value::Number(number) if self.0.contains(&number.to_string()) => MARK.into(),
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
        let secrets = Secrets::new(["p\"ss/word", "12345678", "true"].map(String::from).into_iter());
        let said = json!({"p\"ss/word": [r#"{"key":"p\"ss/word"}"#, "?key=p%22ss%2Fword", 12_345_678, "true"]});
        let expected = json!({MARK: [r#"{"key":"[redacted]"}"#, "?key=[redacted]", MARK, "true"]});
        assert_eq!(secrets.redact_json(said), expected);
    }
}
