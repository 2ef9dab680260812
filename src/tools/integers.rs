//! Integers that a script's numbers cannot hold, such as 64-bit ids. They travel through a cell as strings of digits.

use serde_json::{Number, Value};

const MAX_SAFE: u64 = (1 << 53) - 1;
/// No id has more than 128 bits, so a larger number is a quantity.
const LARGEST_ID: f64 = u128::MAX as f64;
/// A schema may refer to itself.
const MAX_HOPS: usize = 8;

pub fn to_strings(value: &mut Value) {
    match value {
        Value::Number(number) if is_unsafe(number) => *value = number.to_string().into(),
        Value::Array(items) => items.iter_mut().for_each(to_strings),
        Value::Object(fields) => fields.values_mut().for_each(to_strings),
        _ => {}
    }
}

/// Makes numbers of such strings again, wherever `schema` takes a number and no string.
pub fn to_numbers(value: &mut Value, schema: &Value) {
    restore(value, vec![schema], schema);
}

/// What to say of a number from a script that may have lost its last digits.
pub fn doubt_about(value: &Value) -> Option<String> {
    find_rounded(value).map(|number| {
        format!(
            "{number} is too large for a script's numbers, and may have been rounded; \
             pass it as a string of digits, as a tool's `output` or `output.data` gives it"
        )
    })
}

fn find_rounded(value: &Value) -> Option<&Number> {
    let is_rounded = |it: f64| it.abs() > MAX_SAFE as f64 && it.abs() <= LARGEST_ID;
    match value {
        Value::Number(number) => number.as_f64().is_some_and(is_rounded).then_some(number),
        Value::Array(items) => items.iter().find_map(find_rounded),
        Value::Object(fields) => fields.values().find_map(find_rounded),
        _ => None,
    }
}

fn is_unsafe(number: &Number) -> bool {
    number.as_i128().is_some_and(|it| it.unsigned_abs() > MAX_SAFE.into())
}

fn restore<'a>(value: &mut Value, schemas: Vec<&'a Value>, root: &'a Value) {
    let schemas = with_alternatives(schemas, root);
    let inner = |pick: &dyn Fn(&'a Value) -> Option<&'a Value>| schemas.iter().filter_map(|it| pick(it)).collect();
    match value {
        Value::String(text) => {
            let takes = |kind: &str| {
                let lists = |kinds: &Vec<Value>| kinds.iter().any(|it| it == kind);
                schemas.iter().any(|it| it["type"] == kind || it["type"].as_array().is_some_and(lists))
            };
            let number = text.parse().ok().filter(is_unsafe);
            if let Some(number) = number.filter(|_| (takes("integer") || takes("number")) && !takes("string")) {
                *value = Value::Number(number);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                let placed = |it: &'a Value| it["prefixItems"].get(index).or(it["items"].get(index));
                restore(item, inner(&|it| placed(it).or(it.get("items"))), root);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                restore(field, inner(&|it| it["properties"].get(name).or(it.get("additionalProperties"))), root);
            }
        }
        _ => {}
    }
}

fn with_alternatives<'a>(mut schemas: Vec<&'a Value>, root: &'a Value) -> Vec<&'a Value> {
    let mut followed = 0;
    for _ in 0..MAX_HOPS {
        for schema in schemas.clone().into_iter().skip(std::mem::replace(&mut followed, schemas.len())) {
            let referred = schema["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
            let listed = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|it| schema[it].as_array()).flatten();
            for next in listed.chain(referred) {
                if !schemas.iter().any(|known| std::ptr::eq(*known, next)) {
                    schemas.push(next);
                }
            }
        }
    }
    schemas
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_id_comes_back_as_the_schema_wants_it() {
        let (id, digits) = (1_234_567_890_123_456_789_u64, "1234567890123456789");
        let mut value = json!({"a": id, "b": [id], "c": id, "d": id, "small": MAX_SAFE, "below": i64::MIN});
        to_strings(&mut value);
        assert_eq!((&value["b"], &value["small"]), (&json!([digits]), &json!(MAX_SAFE)));
        let schema = json!({
            "$defs": {"id": {"anyOf": [{"type": "integer"}, {"$ref": "#/$defs/id"}]}},
            "properties": {
                "a": {"$ref": "#/$defs/id"},
                "b": {"items": {"type": ["number", "null"]}},
                "c": {"type": ["integer", "string"]},
                "below": {"type": "integer"},
            },
        });
        to_numbers(&mut value, &schema);
        assert_eq!(value, json!({"a": id, "b": [id], "c": digits, "d": digits, "small": MAX_SAFE, "below": i64::MIN}));
    }
}
