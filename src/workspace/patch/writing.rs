//! A batch as a patch with which `git apply` gives exactly the same bytes and modes.

use std::time::Instant;

use super::binary;
use super::names::quoted;
use crate::workspace::diff::{TIME_LIMIT, Transition, Version};
use crate::workspace::paths::join;
use crate::workspace::{Batch, Form, hunks};

impl Batch {
    /// Its paths start with `folder`. A file that is not UTF-8 text is in git's binary form, so the patch always is.
    pub fn patch(&self, folder: &str) -> String {
        let mut writer = Writer { patch: String::new(), folder, deadline: Instant::now() + TIME_LIMIT };
        for file in self.transitions() {
            match file.old.zip(file.new) {
                // Git cannot turn a file into a link in one step, nor the other way.
                Some((old, new)) if (old.form == Form::Link) != (new.form == Form::Link) => {
                    writer.file(Transition { path: old.path, new: None, ..file });
                    writer.file(Transition { old: None, ..file });
                }
                _ => writer.file(file),
            }
        }
        writer.patch
    }
}

struct Writer<'a> {
    patch: String,
    folder: &'a str,
    deadline: Instant,
}

impl Writer<'_> {
    fn file(&mut self, file: Transition) {
        let (from, to) = (file.old_path(), file.path);
        let (mut header, same_mode) = match (file.old.map(mode), file.new.map(mode)) {
            (None, Some(new)) => (format!("new file mode {new}\n"), String::new()),
            (Some(old), None) => (format!("deleted file mode {old}\n"), String::new()),
            (Some(old), Some(new)) if old != new => (format!("old mode {old}\nnew mode {new}\n"), String::new()),
            (same, _) => (String::new(), format!(" {}", same.unwrap_or_default())),
        };
        if from != to {
            header += &format!("rename from {}\nrename to {}\n", self.name("", from), self.name("", to));
        }
        let [old, new] = [file.old, file.new].map(|side| side.map(|it| it.bytes));
        if old != new {
            let [old_id, new_id] = [old, new].map(|side| side.map_or("0".repeat(40), binary::id));
            header += &format!("index {old_id}..{new_id}{same_mode}\n");
        }
        if !header.is_empty() {
            self.patch += &format!("diff --git {} {}\n{header}", self.name("a/", from), self.name("b/", to));
            self.content(file, old.unwrap_or_default(), new.unwrap_or_default());
        }
    }

    fn content(&mut self, file: Transition, old: &[u8], new: &[u8]) {
        match [old, new].map(|bytes| str::from_utf8(bytes).ok().filter(|it| !it.contains('\0'))) {
            _ if old == new => {}
            [Some(old), Some(new)] => {
                let side = |prefix, side: Option<Version>| match side.map(|it| self.name(prefix, it.path)) {
                    Some(name) if name.contains(' ') => name + "\t",
                    name => name.unwrap_or("/dev/null".into()),
                };
                self.patch += &format!("--- {}\n+++ {}\n", side("a/", file.old), side("b/", file.new));
                hunks::append(&mut self.patch, old, new, self.deadline);
            }
            _ => {
                self.patch += "GIT binary patch\n";
                [new, old].iter().for_each(|content| binary::write(&mut self.patch, content));
            }
        }
    }

    fn name(&self, prefix: &str, path: &str) -> String {
        quoted(&format!("{prefix}{}", join(self.folder, path)))
    }
}

fn mode(version: Version) -> &'static str {
    match version.form {
        Form::Link => "120000",
        Form::File(bits) if bits & 0o100 != 0 => "100755",
        Form::File(_) | Form::NewFile => "100644",
    }
}
