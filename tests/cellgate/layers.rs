//! `src/` keeps to the tables under "Layers" in `docs/architecture.md`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::visit::{self, Visit};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

struct Rules {
    /// Each may import only those before it.
    modules: Vec<String>,
    /// A library, and the folders that may name it.
    homes: Vec<(String, Vec<String>)>,
}

impl Rules {
    fn from_the_docs() -> Self {
        let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
        let quoted = |cell: &str| cell.split('`').skip(1).step_by(2).map(str::to_owned).collect::<Vec<_>>();
        let mut rows = table(&page, "| Row | Modules |");
        rows.sort_by_key(|row| row[0].parse::<u32>().unwrap());
        let homes = table(&page, "| Library | Home |");
        Self {
            modules: rows.iter().flat_map(|row| quoted(row[1])).collect(),
            homes: homes.iter().map(|row| (quoted(row[0]).remove(0), quoted(row[1]))).collect(),
        }
    }

    fn rank(&self, module: &str) -> Option<usize> {
        self.modules.iter().position(|listed| listed == module)
    }

    /// What is wrong with `text` as the content of `file`, a path that starts with `src/`.
    fn faults(&self, file: &str, text: &str) -> BTreeSet<String> {
        let module = module_of(file);
        let mut finder = Finder { module: module.clone(), paths: Vec::new() };
        finder.visit_file(&syn::parse_file(text).unwrap_or_else(|error| panic!("{file}: {error}")));
        let mut faults = BTreeSet::new();
        for path in &finder.paths {
            faults.extend(self.library_fault(file, path));
            if let (Some(own), "crate") = (module.first(), path[0].as_str()) {
                faults.extend(self.import_fault(own, path.get(1).map_or("*", String::as_str)));
            }
        }
        if let Some(own) = module.first().filter(|own| self.rank(own).is_none()) {
            faults.insert(format!("`{own}` is in no row"));
        }
        faults
    }

    fn import_fault(&self, own: &str, target: &str) -> Option<String> {
        match self.rank(target) {
            // The root exports items of every layer, so a path through it could hide any import.
            None => Some(format!("`crate::{target}` is no listed module")),
            Some(rank) if rank > self.rank(own)? => Some(format!("`{own}` may not import `{target}`")),
            Some(_) => None,
        }
    }

    /// A library's name also stands for its family, as `clap` does for `clap_complete`.
    fn library_fault(&self, file: &str, path: &[String]) -> Option<String> {
        let family = path[0].split('_').next()?;
        let (library, homes) = self.homes.iter().find(|(library, _)| library == family)?;
        let is_at_home = homes.iter().any(|home| file.starts_with(home));
        (!is_at_home).then(|| format!("`{library}` is outside its home"))
    }
}

/// The cells of the Markdown table whose first line starts with `heading`.
fn table<'a>(page: &'a str, heading: &str) -> Vec<Vec<&'a str>> {
    let lines = page.lines().skip_while(|line| !line.starts_with(heading)).skip(2);
    let rows = lines.take_while(|line| line.starts_with('|'));
    let rows: Vec<_> = rows.map(|line| line.split('|').skip(1).map(str::trim).collect()).collect();
    assert!(!rows.is_empty(), "there is no table that starts with {heading}");
    rows
}

/// The path of a file's module, which is empty for a crate's root.
fn module_of(file: &str) -> Vec<String> {
    match file.trim_start_matches("src/").trim_end_matches(".rs").trim_end_matches("/mod") {
        "lib" | "main" => Vec::new(),
        path => path.split('/').map(str::to_owned).collect(),
    }
}

/// Gathers every path in a file. One that starts with `self` or `super` is rewritten to start with `crate`.
struct Finder {
    module: Vec<String>,
    paths: Vec<Vec<String>>,
}

impl Finder {
    fn note(&mut self, written: &[String]) {
        let mut path = Vec::new();
        if matches!(written[0].as_str(), "self" | "super") {
            path.push("crate".to_owned());
            path.extend(self.module.iter().cloned());
        }
        for name in written {
            match name.as_str() {
                "self" => {}
                "super" => drop(path.pop()),
                _ => path.push(name.clone()),
            }
        }
        self.paths.push(path);
    }

    fn note_use(&mut self, before: &[String], tree: &syn::UseTree) {
        let with = |name: &dyn ToString| [before, &[name.to_string()]].concat();
        match tree {
            syn::UseTree::Path(path) => self.note_use(&with(&path.ident), &path.tree),
            syn::UseTree::Name(name) => self.note(&with(&name.ident)),
            syn::UseTree::Rename(rename) => self.note(&with(&rename.ident)),
            syn::UseTree::Glob(_) => self.note(&with(&"*")),
            syn::UseTree::Group(group) => group.items.iter().for_each(|item| self.note_use(before, item)),
        }
    }

    /// The arguments of macros and attributes have no grammar, so this looks for names joined by `::`.
    fn note_tokens(&mut self, before: &[String], tokens: TokenStream) {
        let mut path = before.to_vec();
        let mut colons = if before.is_empty() { 0 } else { 2 };
        for token in tokens {
            match token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => colons += 1,
                TokenTree::Ident(name) => {
                    if colons != 2 {
                        self.note_if_joined(&mut path);
                    }
                    path.push(name.to_string());
                    colons = 0;
                }
                TokenTree::Group(group) if colons == 2 && group.delimiter() == Delimiter::Brace => {
                    self.note_tokens(&std::mem::take(&mut path), group.stream());
                    colons = 0;
                }
                other => {
                    self.note_if_joined(&mut path);
                    colons = 0;
                    match other {
                        TokenTree::Group(group) => self.note_tokens(&[], group.stream()),
                        TokenTree::Punct(mark) if mark.as_char() == ',' && !before.is_empty() => {
                            path = before.to_vec();
                            colons = 2;
                        }
                        _ => {}
                    }
                }
            }
        }
        // A group that ends with a comma leaves only its prefix here.
        if path != before {
            self.note_if_joined(&mut path);
        }
    }

    /// A name that stands alone is a variable or a keyword.
    fn note_if_joined(&mut self, path: &mut Vec<String>) {
        if path.len() > 1 {
            self.note(path);
        }
        path.clear();
    }
}

impl Visit<'_> for Finder {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.module.push(item.ident.to_string());
        visit::visit_item_mod(self, item);
        self.module.pop();
    }

    fn visit_use_tree(&mut self, tree: &syn::UseTree) {
        self.note_use(&[], tree);
    }

    fn visit_item_extern_crate(&mut self, item: &syn::ItemExternCrate) {
        self.note(&[if item.ident == "self" { "crate".to_owned() } else { item.ident.to_string() }]);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note_if_joined(&mut path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.note_tokens(&[], call.tokens.clone());
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.visit_path(&list.path);
        self.note_tokens(&[], list.tokens.clone());
        // Serde takes its paths as strings.
        for token in list.tokens.clone() {
            let text = syn::parse2::<syn::LitStr>(token.into());
            if let Ok(path) = text.and_then(|text| text.parse::<syn::Path>()) {
                self.visit_path(&path);
            }
        }
    }
}

fn source_files() -> Vec<String> {
    let entries = ignore::WalkBuilder::new(Path::new(ROOT).join("src")).standard_filters(false).build();
    let paths = entries.map(|entry| entry.unwrap().path().strip_prefix(ROOT).unwrap().to_str().unwrap().to_owned());
    paths.filter(|path| path.ends_with(".rs")).collect()
}

#[test]
fn every_module_and_library_keeps_to_its_place() {
    let (rules, files) = (Rules::from_the_docs(), source_files());
    let mut faults = Vec::new();
    for file in &files {
        let text = fs::read_to_string(Path::new(ROOT).join(file)).unwrap();
        faults.extend(rules.faults(file, &text).iter().map(|fault| format!("{file}: {fault}")));
    }
    assert!(faults.is_empty(), "see \"Layers\" in docs/architecture.md:\n{}", faults.join("\n"));

    let present: BTreeSet<_> = files.iter().filter_map(|file| module_of(file).into_iter().next()).collect();
    let mut listed = rules.modules;
    listed.sort();
    assert_eq!(listed, Vec::from_iter(present), "the table lists each module once, and nothing else");
}

#[test]
fn a_fault_is_found_however_it_is_written() {
    const UPWARD: &[&str] = &["`journal` may not import `host`"];
    const IN_JOURNAL: &str = "src/journal/cells.rs";
    let cases: &[(&str, &str, &[&str])] = &[
        (IN_JOURNAL, "use crate::host::Host;", UPWARD),
        (IN_JOURNAL, "use crate::{base::lock, host::{self as up}};", UPWARD),
        (IN_JOURNAL, "use {std::fs, crate::host::*};", UPWARD),
        (IN_JOURNAL, "use super::super::host;", UPWARD),
        (IN_JOURNAL, "use self::super::{super::host};", UPWARD),
        ("src/journal/mod.rs", "use super::host;", UPWARD),
        ("src/journal/mod.rs", "mod inner { use super::super::host; }", UPWARD),
        (IN_JOURNAL, "fn f() { crate::host::run() }", UPWARD),
        (IN_JOURNAL, "fn f(_: Vec<super::super::host::Host>) {}", UPWARD),
        (IN_JOURNAL, "fn f() { assert!(g(S { a: crate::host::run() })) }", UPWARD),
        (IN_JOURNAL, "macro_rules! m { () => { $crate::host::run() } }", UPWARD),
        (IN_JOURNAL, "m! { use crate::{base::{a, b}, host,}; }", UPWARD),
        (IN_JOURNAL, "#[derive(crate::host::Trait)] struct S;", UPWARD),
        (IN_JOURNAL, "struct S(#[serde(with = \"crate::host::wire\")] u8);", UPWARD),
        (IN_JOURNAL, "use crate::Runtime;", &["`crate::Runtime` is no listed module"]),
        (IN_JOURNAL, "use super::super::*;", &["`crate::*` is no listed module"]),
        (IN_JOURNAL, "use crate as root;", &["`crate::*` is no listed module"]),
        (IN_JOURNAL, "extern crate self as root;", &["`crate::*` is no listed module"]),
        ("src/project/mod.rs", "use crate::writes;", &["`project` may not import `writes`"]),
        ("src/extra.rs", "", &["`extra` is in no row"]),
        ("src/host/mod.rs", "use rusqlite as sql;", &["`rusqlite` is outside its home"]),
        ("src/worker/pool.rs", "fn f(_: ::boa_gc::Gc<u8>) {}", &["`boa` is outside its home"]),
        ("src/lib.rs", "pub use rmcp::model;", &["`rmcp` is outside its home"]),
        ("src/config/mod.rs", "#[derive(clap::ValueEnum)] enum E {}", &["`clap` is outside its home"]),
        ("src/writes/mod.rs", "use crate::{project, writes::lock, base::*};", &[]),
        (IN_JOURNAL, "use super::host; mod tests { use super::super::host; }", &[]),
        (IN_JOURNAL, "/** crate::host */ pub(crate) fn f(clap: u8) { g!(\"crate::host\", clap) }", &[]),
        (IN_JOURNAL, "use rusqlite::Connection;", &[]),
    ];
    let rules = Rules::from_the_docs();
    for (file, text, expected) in cases {
        assert_eq!(Vec::from_iter(rules.faults(file, text)), *expected, "in {file}: {text}");
    }
}
