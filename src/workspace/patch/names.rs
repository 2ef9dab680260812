//! Paths as a diff's headers spell them.

const ESCAPES: [(char, u8); 9] =
    [('a', 7), ('b', 8), ('t', b'\t'), ('n', b'\n'), ('v', 11), ('f', 12), ('r', b'\r'), ('"', b'"'), ('\\', b'\\')];

/// `name` in git's quotes, if it needs them.
pub fn quoted(name: &str) -> String {
    let is_special = |it: char| it.is_control() || matches!(it, '"' | '\\');
    let spell = |it: char| match is_special(it) {
        true => it.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect(),
        false => it.to_string(),
    };
    if name.contains(is_special) { format!("\"{}\"", name.chars().map(spell).collect::<String>()) } else { name.into() }
}

/// `None` if it is not UTF-8, or its escapes are not git's.
pub fn unquoted(field: &str) -> Option<String> {
    let Some(mut rest) = field.strip_prefix('"').and_then(|it| it.strip_suffix('"')) else { return Some(field.into()) };
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        let named = ESCAPES.iter().find(|it| escape.starts_with(it.0)).map(|it| (it.1, 1));
        let (byte, length) = named.or_else(|| Some((u8::from_str_radix(escape.get(..3)?, 8).ok()?, 3)))?;
        bytes.extend(plain.bytes().chain([byte]));
        rest = &escape[length..];
    }
    String::from_utf8([&bytes, rest.as_bytes()].concat()).ok()
}

/// What follows `---` or `+++`, where a tab may part a time from the name. The inner `None` is no file.
pub fn of_side(field: &str) -> Option<Option<String>> {
    let name = unquoted(field.split_once('\t').map_or(field.trim(), |it| it.0))?;
    Some((name != "/dev/null").then_some(name))
}

/// The path in `a/PATH b/PATH`. Names may hold spaces, so it can be told only where both are the same.
pub fn of_git_line(both: &str) -> Option<String> {
    let (old, new) = both.split_at_checked(both.len() / 2)?;
    let (old, new) = (unquoted(old)?, unquoted(new.strip_prefix(' ')?)?);
    if old == new { Some(old) } else { shared_rest(&old, &new) }
}

/// The paths that a `---` and a `+++` line stand for.
pub fn without_prefixes(old: Option<String>, new: Option<String>) -> (Option<String>, Option<String>) {
    let bare = |name: &String, prefix| name.strip_prefix(prefix).unwrap_or(name).to_owned();
    let path = match (&old, &new) {
        (Some(old), Some(new)) if old == new => new.clone(),
        (Some(old), Some(new)) if !old.starts_with("a/") || !new.starts_with("b/") => {
            // Two folders were compared, or else a file and its copy with some ending.
            shared_rest(old, new).unwrap_or_else(|| if new.starts_with(old) { old.clone() } else { new.clone() })
        }
        _ => return (old.map(|it| bare(&it, "a/")), new.map(|it| bare(&it, "b/"))),
    };
    (Some(path.clone()), Some(path))
}

fn shared_rest(old: &str, new: &str) -> Option<String> {
    let (old, new) = (old.split_once('/')?.1, new.split_once('/')?.1);
    (old == new).then(|| new.into())
}
