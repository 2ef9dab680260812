//! Words for messages.

/// The candidate that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let squash =
        |name: &str| name.chars().filter(|it| it.is_alphanumeric()).take(80).collect::<String>().to_lowercase();
    let typed = squash(typed);
    let likeness = |name: &&str| {
        let name = squash(name);
        strsim::jaro_winkler(&typed, &name) + strsim::sorensen_dice(&typed, &name)
    };
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// At most the first `bytes` bytes of `text`, with `…` where something was left out.
pub fn shorten(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

/// Prints a fieldless enum by its name on the wire, so that people and programs read one word.
macro_rules! display_as_wire_name {
    ($($name:ty),+) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, formatter)
            }
        }
    )+};
}
pub(crate) use display_as_wire_name;

/// The first few of `names`, and how many of the `total` that leaves.
pub fn name_some(names: impl Iterator<Item = impl ToString>, total: usize) -> String {
    let named: Vec<_> = names.take(5).map(|it| it.to_string()).collect();
    let others = if total > named.len() { format!(" and {} more", total - named.len()) } else { String::new() };
    format!("{}{others}", named.join(", "))
}
