use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::config::Config;

fn write(root: &Path, path: &str, content: &str) {
    // A generated path may need a folder where there is a file, or the reverse.
    let _ = fs::create_dir_all(root.join(path).parent().unwrap()).and_then(|()| fs::write(root.join(path), content));
}

fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.env_clear().envs(["PATH", "HOME", "XDG_CONFIG_HOME"].iter().filter_map(|it| Some((it, std::env::var_os(it)?))));
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "--literal-pathspecs"]);
    let output = git.args(arguments).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn open(root: &Path) -> Workspace {
    Workspace::open(root, &Config::default(), None).unwrap()
}

fn names(listing: Listing) -> Vec<String> {
    assert_eq!(listing.gaps, [""; 0]);
    listing.entries.iter().map(|it| it.path.to_str().unwrap().to_owned()).collect()
}

/// Git lists a repository inside another as one path, so it is asked again there.
fn listed_by_git(folder: &Path) -> BTreeSet<String> {
    let listed = git(folder, &["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
    let expand = |path: &str| match path.trim_end_matches('/') {
        path if folder.join(path).is_dir() => {
            listed_by_git(&folder.join(path)).iter().map(|inner| format!("{path}/{inner}")).collect()
        }
        path => vec![path.to_owned()],
    };
    listed.split_terminator('\0').flat_map(expand).collect()
}

#[test]
fn a_later_listing_sees_what_git_has_begun_to_track() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), ".gitignore", "*.log");
    write(root.path(), "a.log", "");
    git(root.path(), &["init", "-q"]);
    git(root.path(), &["add", "."]);
    let workspace = open(root.path());
    let first = workspace.source(&AsItStands, None);
    assert_eq!(names(workspace.source(&AsItStands, Some(&first)).files), [".gitignore"]);
    git(root.path(), &["add", "--force", "a.log"]);
    assert_eq!(names(workspace.source(&AsItStands, Some(&first)).files), [".gitignore", "a.log"]);
}

#[test]
fn the_walk_honours_ignore_files_with_and_without_git() {
    let root = tempfile::tempdir().unwrap();
    let files = [".env", ".hidden", "a.txt", "a/b", "a/c.log", "kept.log", "target/x", "unsearched"];
    let rules = [(".gitignore", "target/\n*.log\n"), (".ignore", "unsearched\n")];
    for (path, content) in files.map(|path| (path, "")).into_iter().chain(rules) {
        write(root.path(), path, content);
    }
    std::os::unix::fs::symlink("a", root.path().join("link")).unwrap();
    let workspace = open(root.path());
    let files_in = |folder| names(workspace.files_in(folder)).join(" ");
    assert_eq!(files_in(""), ".gitignore .hidden .ignore a.txt a/b link unsearched");
    assert_eq!(files_in("a"), "a/b");
    let searched = [".gitignore", ".hidden", ".ignore", "a.txt", "a/b"].map(PathBuf::from);
    assert_eq!(workspace.searchable_in("").entries, searched);

    git(root.path(), &["init", "-q"]);
    git(root.path(), &["add", "--force", "kept.log", ".env", "unsearched"]);
    assert_eq!(files_in(""), ".gitignore .hidden .ignore a.txt a/b kept.log link unsearched");
    assert!(["kept.log", "unsearched"].iter().all(|it| workspace.searchable_in("").entries.contains(&it.into())));
}

fn path() -> impl Strategy<Value = String> {
    let name =
        prop::sample::select(&["a", "b", "sub", "a.log", "b.txt", "{a,b}", "[a]", "#a", "!b", "a ", "A", "é"][..]);
    prop::collection::vec(name, 1..4).prop_map(|names| names.join("/"))
}

fn rules() -> impl Strategy<Value = String> {
    const PARTS: &[&str] = &[
        "a",
        "b",
        "sub",
        "*",
        "**",
        "*.log",
        "*.{log,txt}",
        "{a,b}",
        "[a]",
        "[!a]",
        r"\[a]",
        "[[:upper:]]",
        "?",
        "#a",
        r"\#a",
        r"\!b",
        "a ",
        r"a\ ",
        "a**",
        "é",
        "[",
    ];
    let parts = prop::collection::vec(prop::sample::select(PARTS), 1..3);
    let line = ("!?/?", parts, "/?\r?\n").prop_map(|(start, parts, end)| format!("{start}{}{end}", parts.join("/")));
    prop::collection::vec(line, 0..4).prop_map(|lines| lines.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_listing_is_gits(
        files in prop::collection::vec((path(), prop::bool::weighted(0.2)), 10..40),
        ignore_files in prop::array::uniform6(rules()),
        is_submodule: bool,
        ignores_case: bool,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let (root, sub) = (folder.path().join("root"), folder.path().join("root/sub"));
        fs::create_dir_all(&sub).unwrap();
        for repository in [&root, &sub] {
            git(repository, &["init", "-q"]);
        }
        git(&root, &["config", "core.excludesFile", "../excludes"]);
        git(&root, &["config", "core.ignoreCase", &ignores_case.to_string()]);
        git(&sub, &["commit", "-q", "--allow-empty", "--message=first"]);
        if is_submodule {
            git(&root, &["add", "sub"]);
        }
        let places = [".gitignore", "a/.gitignore", "sub/.gitignore", "b/a/.gitignore", ".git/info/exclude", "../excludes"];
        places.iter().zip(&ignore_files).for_each(|(path, text)| write(&root, path, text));
        // With case ignored, git takes two names that differ only in case for one.
        for (path, is_tracked) in files.iter().filter(|(path, _)| !ignores_case || !path.contains('A')) {
            write(&root, path, "");
            match path.strip_prefix("sub/") {
                _ if !is_tracked || !root.join(path).is_file() => String::new(),
                Some(inner) => git(&sub, &["add", "--force", inner]),
                None => git(&root, &["add", "--force", path]),
            };
        }
        prop_assert_eq!(BTreeSet::from_iter(names(open(&root).files_in(""))), listed_by_git(&root));
    }
}
