use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use tempfile::TempDir;

use super::checkout::Restored;
use super::tree::{CHUNK_BYTES, Hash, Node, NodeKind, encode};
use super::*;

fn digest(project: &Project) -> Result<String> {
    Ok(Scan::of_source(project)?.0.root.to_string())
}

struct Bench {
    folder: TempDir,
    project: Project,
}

impl Bench {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        fs::create_dir(top.join("work")).unwrap();
        let bench = Self { project: Project::for_test(&top.join("work"), &StateFolder::at(top.join("state"))), folder };
        files.iter().for_each(|(name, content)| bench.write(name, content));
        bench
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.project.workspace.root().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn take(&self) -> SnapshotId {
        take(&self.project, &|| false).unwrap()
    }

    fn restore(&self, id: &str) -> (Result<Restored>, PathBuf) {
        let copy = self.folder.path().join("copy");
        (restore(&self.project.journal, id, &copy), copy)
    }

    fn freeze(&self) -> Frozen {
        Frozen::claim(&self.project.journal, &self.project.state, "id", &self.take(), None, false).unwrap()
    }

    fn sql(&self, statement: &str) -> usize {
        self.project.journal.tamper(statement)
    }

    fn blob(&self, bytes: &[u8]) -> Hash {
        let hash = Hash::of(bytes);
        self.project.journal.store_blobs(&[(hash.to_string(), bytes.to_vec())]).unwrap();
        hash
    }
}

#[test]
fn a_restored_copy_has_the_same_digest_and_no_secret() {
    let bench =
        Bench::with(&[(".gitignore", "out/\n"), ("a.b", "1"), ("a/b", "2"), ("a0", ""), ("out/x", "3"), (".env", "4")]);
    let large: Vec<u8> = (0..CHUNK_BYTES + 9).map(|at| (at >> 12) as u8).collect();
    bench.write("large", &large);
    fs::set_permissions(bench.path("a/b"), Permissions::from_mode(0o750)).unwrap();
    symlink("../a.b", bench.path("a/link")).unwrap();
    // Not every file system takes such a name.
    let odd = u64::from(fs::write(bench.path(std::ffi::OsStr::from_bytes(b"odd \xff\n")), "").is_ok());
    let id = bench.take();
    assert_eq!(digest(&bench.project).unwrap(), *id);

    let (restored, copy) = bench.restore(&id[..8]);
    assert_eq!(restored.unwrap().files, 6 + odd);
    assert!(fs::read(copy.join("large")).unwrap() == large);
    assert_eq!(fs::metadata(copy.join("a/b")).unwrap().permissions().mode() & 0o777, 0o750);
    assert!(!copy.join(".env").exists() && !copy.join("out").exists());
    assert_eq!(digest(&Project::for_test(&copy, &bench.project.state)).unwrap(), *id);
    assert!(matches!(bench.restore(&id).0, Err(SnapshotError::NotEmpty(_))));
    assert!(matches!(bench.restore("nothing").0, Err(SnapshotError::Unknown(_))));
}

#[test]
fn the_digest_follows_bytes_and_modes_but_not_times() {
    let bench = Bench::with(&[("a", "one")]);
    let (first, time) = (bench.take(), fs::metadata(bench.path("a")).unwrap().modified().unwrap());
    // Many rounds, so that some fall within one tick of the clock.
    for round in 0..200 {
        bench.write("a", ["two", "one"][round % 2]);
        File::open(bench.path("a")).unwrap().set_modified(time).unwrap();
        assert_eq!(digest(&bench.project).unwrap() == *first, round % 2 == 1);
    }
    fs::set_permissions(bench.path("a"), Permissions::from_mode(0o700)).unwrap();
    assert_ne!(digest(&bench.project).unwrap(), *first);
}

#[test]
fn a_second_snapshot_stores_only_the_way_to_what_changed() {
    let bench = Bench::with(&[("a/b/c", "1"), ("a/d", "2"), ("e/f", "3")]);
    let count = || bench.sql("UPDATE blobs SET hash = hash");
    let (first, before) = (bench.take(), count());
    assert_eq!(bench.project.journal.read(|it| BlobSet::default().add(it, &first)).unwrap().len(), before);
    bench.write("a/b/c", "4");
    bench.take();
    assert_eq!(count() - before, 4);
}

#[test]
fn a_snapshot_is_whole_after_its_forerunner_was_collected() {
    let bench = Bench::with(&[("a/b", "1")]);
    let id = bench.take();
    bench.sql("DELETE FROM snapshots");
    bench.sql("DELETE FROM blobs");
    assert_eq!(bench.project.journal.read(|it| missing_blobs(it, &id)).unwrap(), [&*id]);
    assert!(adopt(&bench.project.journal, &"any".into(), &id).is_err());
    assert_eq!(bench.restore(&bench.take()).0.unwrap().files, 1);
}

#[test]
fn a_damaged_blob_fails_the_restore_and_leaves_nothing() {
    let bench = Bench::with(&[("a", "sound"), ("b", "spoilt")]);
    let id = bench.take();
    bench.sql(&format!("UPDATE blobs SET bytes = x'00' WHERE hash = '{}'", Hash::of(b"spoilt")));
    let (restored, copy) = bench.restore(&id);
    assert!(restored.unwrap_err().to_string().contains("does not match its hash"));
    assert!(!copy.exists());
}

#[test]
fn a_forged_listing_is_refused() {
    let bench = Bench::with(&[]);
    let file = Node { kind: NodeKind::File, mode: 0o644, hash: bench.blob(b"x") };
    for names in [&[".."][..], &["a/b"], &["/abs"], &[""], &[".git"], &[".GIT"], &["twin", "twin"]] {
        let mut entries: Vec<_> = names.iter().map(|name| (name.as_bytes(), file)).collect();
        let id = SnapshotId::from(bench.blob(&encode(&mut entries)).to_string());
        assert!(adopt(&bench.project.journal, &"any".into(), &id).is_err(), "{names:?}");
        bench.sql(&format!("INSERT INTO snapshots VALUES ('{id}', 'any', 0)"));
        assert!(bench.restore(&id).0.unwrap_err().to_string().contains("may not hold"), "{names:?}");
    }
}

#[test]
fn links_that_could_lead_outside_are_not_restored() {
    let bench = Bench::with(&[("a/file", "")]);
    for (link, target) in
        [("a/top", ".."), ("a/up", "../.."), ("absolute", "/"), ("chained", "a/top/.."), ("fine", "a/file")]
    {
        symlink(target, bench.path(link)).unwrap();
    }
    let mut skipped = bench.restore(&bench.take()).0.unwrap().skipped_links;
    skipped.sort();
    assert_eq!(skipped, ["a/up", "absolute", "chained"]);
}

#[test]
fn a_scratch_copy_gives_its_diff_and_the_next_one_rewrites_only_what_differs() {
    let bench = Bench::with(&[("a", "old\n"), ("gone/b", "b\n"), ("same", "")]);
    let orphan = bench.project.state.entry(crate::base::Area::Scratch, "orphan");
    fs::create_dir_all(&orphan).unwrap();
    let scratch = Scratch::of(&bench.project, None, &|| false).unwrap();
    let root = scratch.workspace().root().to_owned();
    sweep(&bench.project.state, Duration::ZERO);
    scratch.copy().distrust();
    fs::write(root.join("a"), "new\n").unwrap();
    fs::remove_file(root.join("gone/b")).unwrap();
    let diff = "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n--- a/gone/b\n+++ /dev/null\n@@ -1 +0,0 @@\n-b\n";
    let untouched = fs::File::open(root.join("same")).unwrap();
    assert_eq!(scratch.finish().unwrap().diff(), diff);

    let next = Scratch::of(&bench.project, None, &|| false).unwrap();
    assert_eq!(std::os::unix::fs::MetadataExt::nlink(&untouched.metadata().unwrap()), 1);
    assert_eq!(fs::read_to_string(root.join("gone/b")).unwrap(), "b\n");
    fs::write(root.join("a"), "left by a cell that died\n").unwrap();
    drop(next);
    assert_eq!(Scratch::of(&bench.project, None, &|| false).unwrap().finish().unwrap().diff(), "");
    sweep(&bench.project.state, Duration::ZERO);
    assert!(!root.exists() && !orphan.exists());
    assert_eq!(fs::read_to_string(bench.path("a")).unwrap(), "old\n");
}

#[test]
fn a_frozen_file_gets_a_new_time_when_its_bytes_or_the_set_of_paths_change() {
    let bench = Bench::with(&[("changed", "1"), ("same", "1"), ("shape/x", "1")]);
    let times =
        |frozen: &Frozen| ["changed", "same"].map(|it| frozen.tree().join(it).metadata().unwrap().modified().unwrap());
    let first = bench.freeze();
    let (tree, before) = (first.tree().to_owned(), times(&first));
    assert!(first.make_room("new/point".as_ref(), true).unwrap() && !first.holds("new".as_ref()));
    assert_ne!(bench.freeze().tree(), tree, "a slot in use was handed out");
    first.keep_for_next_job();
    drop(first);

    // A child that another test is starting may hold the lock for a moment.
    let times_now = || {
        let frozen = std::iter::repeat_with(|| bench.freeze()).find(|it| it.tree() == tree).unwrap();
        frozen.keep_for_next_job();
        times(&frozen)
    };
    bench.write("changed", "2");
    let after = times_now();
    assert!(after[0] > before[0] && after[1] == before[1]);

    fs::remove_dir_all(bench.path("shape")).unwrap();
    bench.write("shape", "now a file");
    assert!(times_now()[1] > after[1]);
    assert!(tree.join("shape").is_file() && !tree.join("new").exists());
}
