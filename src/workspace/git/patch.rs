//! Reading the patches that git prints.

use super::GitStatus;

pub struct FilePatch {
    pub path: String,
    pub old_path: Option<String>,
    pub status: GitStatus,
    pub binary: bool,
    /// The lines before the first hunk.
    pub preamble: String,
    /// Each begins with its `@@` line.
    pub hunks: Vec<String>,
}

/// Each line of a hunk has a mark in front, so no file's content can pass for a header.
pub fn parse(patch: &str) -> Vec<FilePatch> {
    let (mut files, mut conflicted) = (Vec::<FilePatch>::new(), Vec::new());
    for line in patch.split_inclusive('\n') {
        let bare = line.trim_end_matches('\n');
        if let Some(path) = bare.strip_prefix("* Unmerged path ") {
            conflicted.push(path);
            continue;
        }
        if let Some(names) = bare.strip_prefix("diff --git ") {
            // The two names are equally long, unless this is a rename, which names both again.
            let name = unquote(names.get(..names.len() / 2).unwrap_or_default());
            let path = name.strip_prefix("a/").unwrap_or_default().to_owned();
            let status = if conflicted.last() == Some(&&*path) { GitStatus::Conflicted } else { GitStatus::Modified };
            files.push(FilePatch {
                path,
                old_path: None,
                status,
                binary: false,
                preamble: String::new(),
                hunks: Vec::new(),
            });
        }
        let Some(file) = files.last_mut() else { continue };
        match file.hunks.last_mut() {
            _ if line.starts_with("@@") => file.hunks.push(line.to_owned()),
            Some(hunk) => hunk.push_str(line),
            None => file.read_preamble(bare),
        }
    }
    files.retain(|file| !file.path.is_empty());
    files
}

impl FilePatch {
    fn read_preamble(&mut self, line: &str) {
        self.preamble.extend([line, "\n"]);
        if let Some(name) = line.strip_prefix("rename from ") {
            (self.old_path, self.status) = (Some(unquote(name)), GitStatus::Renamed);
        } else if let Some(name) = line.strip_prefix("rename to ") {
            self.path = unquote(name);
        } else if line.starts_with("new file") {
            self.status = GitStatus::Added;
        } else if line.starts_with("deleted file") {
            self.status = GitStatus::Deleted;
        } else if line.starts_with("Binary files") {
            self.binary = true;
        }
    }
}

const ESCAPES: [(char, char); 9] = [
    ('a', '\x07'),
    ('b', '\x08'),
    ('t', '\t'),
    ('n', '\n'),
    ('v', '\x0b'),
    ('f', '\x0c'),
    ('r', '\r'),
    ('"', '"'),
    ('\\', '\\'),
];

/// Git writes a name that holds a quote or a control character as a C string.
fn unquote(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) else { return name.into() };
    let (mut characters, mut name) = (quoted.chars(), String::new());
    while let Some(character) = characters.next() {
        let Some(code) = (character == '\\').then(|| characters.next()).flatten() else {
            name.push(character);
            continue;
        };
        name.push(ESCAPES.iter().find(|escape| escape.0 == code).map(|escape| escape.1).unwrap_or_else(|| {
            let octal: String = std::iter::once(code).chain(characters.by_ref().take(2)).collect();
            u8::from_str_radix(&octal, 8).map_or(char::REPLACEMENT_CHARACTER, char::from)
        }));
    }
    name
}

/// `name` as `git status --porcelain` writes it.
pub fn quote(name: &str) -> String {
    let escaped = |character: char| match ESCAPES.iter().find(|escape| escape.1 == character) {
        Some((code, _)) => format!("\\{code}"),
        None if character.is_ascii_control() => format!("\\{:03o}", u32::from(character)),
        None => character.into(),
    };
    let inside: String = name.chars().map(escaped).collect();
    if inside == name && !name.contains(' ') { inside } else { format!("\"{inside}\"") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_names_survive_quoting() {
        for (name, quoted) in [("é.rs", "é.rs"), ("a b", r#""a b""#), ("\"\\\n\x1b1", r#""\"\\\n\0331""#)] {
            assert_eq!((&*quote(name), &*unquote(quoted)), (quoted, name));
        }
    }
}
