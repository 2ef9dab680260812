//! The projects that a tsconfig.json refers to, which `tsc` on that file alone does not check.

use serde::Deserialize;

#[derive(Deserialize)]
struct Tsconfig {
    references: Vec<Reference>,
}

#[derive(Deserialize)]
struct Reference {
    path: String,
}

/// If the file is malformed there are none, and tsc says what is wrong with it.
pub fn references(mut text: String) -> Vec<String> {
    let config = json_strip_comments::strip(&mut text).ok().and_then(|()| serde_json::from_str::<Tsconfig>(&text).ok());
    config.into_iter().flat_map(|config| config.references).map(|reference| reference.path).collect()
}
