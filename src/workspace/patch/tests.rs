use super::*;

/// What `patch` makes of one file, or the kind of its refusal.
fn patched(file: &str, patch: &str) -> Result<String, Reason> {
    let applied = parse(patch).and_then(|files| files[0].apply(file.as_bytes(), 1 << 20));
    applied.map(|bytes| String::from_utf8(bytes).unwrap()).map_err(|refusal| refusal.reason)
}

#[track_caller]
fn check(header: &str, footer: &str, cases: &[(&str, &str, Result<&str, Reason>)]) {
    for (file, hunks, expected) in cases {
        assert_eq!(patched(file, &format!("{header}{hunks}{footer}")), expected.map(String::from), "{hunks:?}");
    }
}

#[test]
fn a_unified_hunk_goes_where_its_context_has_one_place() {
    let twice = "a\nx\nb\na\nx\nc\n";
    check(
        "--- a/f\n+++ b/f\n",
        "",
        &[
            ("a\nb\n", "@@ -70,9 +70,1 @@\n a\n-b\n+c\n", Ok("a\nc\n")),
            ("a\nb\nc\n", "@@ -1 +1 @@\n a\n-b\n-c\n+d\n", Ok("a\nd\n")),
            ("a\n\nb\n", "@@ ... @@\n a\n\n-b\n+c\n\n\n", Ok("a\n\nc\n")),
            (twice, "@@ -4,2 +4,2 @@\n a\n-x\n+y\n", Ok("a\nx\nb\na\ny\nc\n")),
            (twice, "@@ -1,2 +1,2 @@ b\n a\n-x\n+y\n", Err(Reason::MultipleMatches)),
            (twice, "@@ -3,2 +3,2 @@\n a\n-x\n+y\n", Err(Reason::MultipleMatches)),
            (twice, "@@\n-b\n+B\n@@\n a\n-x\n+y\n", Ok("a\nx\nB\na\ny\nc\n")),
            ("a\na\na\n", "@@\n a\n-a\n", Err(Reason::MultipleMatches)),
            ("a\nb\nc\n", "@@\n-a\n+1\n b\n@@\n b\n-c\n+3\n", Ok("1\nb\n3\n")),
            ("a\nb\n", "@@\n-b\n+2\n@@\n-a\n+1\n", Ok("1\n2\n")),
            ("a\nb\n", "@@\n-a\n+1\n@@\n-a\n+2\n", Err(Reason::OverlappingEdits)),
            ("ab\n", "@@\n-a\n+c\n", Err(Reason::MatchNotFound)),
            ("a \n", "@@\n-a\n+c\n", Err(Reason::MatchNotFound)),
            ("a\nb\n", "@@ -1,0 +2 @@\n+x\n", Ok("a\nx\nb\n")),
            ("a\n", "@@ -9,0 +10 @@\n+x\n", Err(Reason::MatchNotFound)),
        ],
    );
}

#[test]
fn nothing_in_a_patch_is_passed_over_but_prose() {
    check(
        "Here it is:\n```diff\n--- a/f\n+++ b/f\n",
        "",
        &[
            ("a\n", "@@\n-a\n+b\n```\n- It renames a.\n", Ok("b\n")),
            ("a\n", "@@ -1 +1 @@\n-a\n+b\n-- \n2.47.3\n", Ok("b\n")),
            ("a\nb\nc\n", "@@ -1,3 +1,3 @@\n-a\n+1\nb\n-c\n+3\n", Err(Reason::InvalidChange)),
            ("a\nb\nc\n", "@@ -1 +1 @@\n-a\n+1\n...\n-c\n+3\n", Err(Reason::InvalidChange)),
            ("a\nb\nc\n", "@@ -1,3 +1,3 @@\n a\n-b\n", Err(Reason::InvalidChange)),
            ("a\n", "-a\n+b\n", Err(Reason::InvalidChange)),
            ("a\n", "@@@ -1 -1 +1 @@@\n--a\n++b\n", Err(Reason::InvalidChange)),
        ],
    );
    assert_eq!(patched("a\n", "@@ -1 +1 @@\n-a\n+b\n"), Err(Reason::InvalidChange));
    assert_eq!(patched("a\n", "just words"), Err(Reason::InvalidChange));
    assert_eq!(patched("a\nb\n", "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n"), Err(Reason::MatchNotFound));
    let comments = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n--- x\n+++ y\n@@ -2 +2 @@\n-a\n+b\n";
    assert_eq!(patched("-- x\na\n", comments).as_deref(), Ok("++ y\nb\n"));
}

#[test]
fn line_ends_and_a_bom_are_kept_unless_the_patch_spells_them() {
    check(
        "--- a/f\n+++ b/f\n",
        "",
        &[
            ("a\r\nb\r\n", "@@\n a\n+x\n", Ok("a\r\nx\r\nb\r\n")),
            ("a\r\nb\n", "@@\n-a\n+x\n@@\n-b\n+y\n", Ok("x\r\ny\n")),
            ("a\r\n", "@@\n-a\r\n+a\n", Ok("a\n")),
            ("\u{feff}a\n", "@@\n-a\n+b\n", Ok("\u{feff}b\n")),
            ("\u{feff}a\n", "@@\n-\u{feff}a\n+a\n", Ok("a\n")),
            ("a\nb", "@@\n-b\n+c\n", Ok("a\nc")),
            ("a\r\nb", "@@\n b\n+c\n", Ok("a\r\nb\r\nc")),
            ("a", "@@\n-a\n\\ No newline at end of file\n+a\n", Ok("a\n")),
            ("a\n", "@@\n-a\n+a\n\\ No newline at end of file\n", Ok("a")),
        ],
    );
    assert_eq!(patched("a\n", "--- a/f\r\n+++ b/f\r\n@@ -1 +1 @@\r\n-a\r\n+b\r\n").as_deref(), Ok("b\n"));
}

#[test]
fn headings_tell_places_apart_in_a_begin_patch_text() {
    let code = "class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n";
    check(
        "*** Begin Patch\n*** Update File: f\n",
        "*** End Patch\n",
        &[
            (code, "@@ class B:\n-    x\n+    y\n", Ok("class A:\n  def f():\n    x\nclass B:\n  def f():\n    y\n")),
            (code, "@@ class A:\n@@   def f():\n-    x\n", Ok("class A:\n  def f():\nclass B:\n  def f():\n    x\n")),
            (code, "-    x\n*** End of File\n", Ok("class A:\n  def f():\n    x\nclass B:\n  def f():\n")),
            (code, "@@ def f():\n-    x\n", Err(Reason::MultipleMatches)),
            (code, "@@ class B:\n-class A:\n", Err(Reason::MatchNotFound)),
            (code, "@@ class C:\n+  y\n", Err(Reason::MatchNotFound)),
            (code, "@@ class A:\n@@ def g():\n-    x\n", Err(Reason::MatchNotFound)),
            ("pub fn f() {\n}\n", "@@ fn f()\n+  x\n", Ok("pub fn f() {\n  x\n}\n")),
            ("a\n", "@@\n+b\n", Ok("a\nb\n")),
            ("impl A\n fn f()\n  x\n fn f()\n  x\n", "@@ impl A\n@@ fn f()\n-  x\n", Err(Reason::MultipleMatches)),
            (
                "impl A\n fn f()\n  x\n fn f()\n  y\n",
                "@@ impl A\n@@ fn f()\n-  y\n",
                Ok("impl A\n fn f()\n  x\n fn f()\n"),
            ),
            ("a\ndef f():\n  x\n", "@@ def f():\n a\n def f():\n-  x\n", Ok("a\ndef f():\n")),
            ("  x\ndef f():\n  x\n", "@@ def f():\n   x\n+  y\n", Ok("  x\ndef f():\n  x\n  y\n")),
            ("fn f(\n  m,\n)\nwhere M: C\n{\n  x\n", "@@ fn f(\n-  x\n", Ok("fn f(\n  m,\n)\nwhere M: C\n{\n")),
            ("a\nb\n", " a\n+c\n*** End of File\n", Err(Reason::MatchNotFound)),
            ("a\nb\n", "@@ a\n+c\n*** End of File\n", Ok("a\nb\nc\n")),
            ("def a():\n  y\ndef b():\n  x\n", "@@ def a():\n-  x\n", Err(Reason::MatchNotFound)),
            (
                "class A:\n  y\nclass B:\n  def f():\n    x\n",
                "@@ class A:\n@@ def f():\n-    x\n",
                Err(Reason::MatchNotFound),
            ),
            ("def a():\n  y\ndef b():\n  x\n", "@@ def a():\n def b():\n-  x\n", Ok("def a():\n  y\ndef b():\n")),
            ("import a\ndef b():\n  x\n", "@@ import a\n-  x\n", Ok("import a\ndef b():\n")),
            ("int f(\n  int a\n) {\nout:\n  x\n}\n", "@@ int f(\n-  x\n", Ok("int f(\n  int a\n) {\nout:\n}\n")),
            ("a\nb\n", "@@\n-a\nb\n+c\n", Err(Reason::InvalidChange)),
        ],
    );
    assert_eq!(patched("", "*** Begin Patch\n*** Add File: f\n+a\n\n+b\n\n*** End Patch").as_deref(), Ok("a\n\nb\n"));
    assert_eq!(patched("", "*** Begin Patch\n*** Add File: f\n+cut sho"), Err(Reason::InvalidChange));
}

#[test]
fn names_lose_their_prefixes_quotes_and_times() {
    for (header, from, to) in [
        ("--- a/x\n+++ b/x", Some("x"), Some("x")),
        ("--- a/x\n+++ a/x", Some("a/x"), Some("a/x")),
        ("--- old/x y\t2026-01-01\n+++ new/x y\t2026-01-02", Some("x y"), Some("x y")),
        ("--- x.orig\n+++ x", Some("x"), Some("x")),
        ("--- a/x\n+++ b/y", Some("x"), Some("y")),
        ("--- /dev/null\n+++ \"b/caf\\303\\251\\t\"", None, Some("café\t")),
        ("diff --git b/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/x", None, Some("b/x")),
        ("diff --git a/x y b/z\nrename from x y\nrename to z", Some("x y"), Some("z")),
    ] {
        let file = parse(&format!("{header}\n@@\n+a\n")).unwrap().remove(0);
        assert_eq!((file.from.as_deref(), file.to.as_deref()), (from, to), "{header}");
    }
}

#[test]
fn gits_ids_show_that_a_patch_was_cut_short() {
    let cut = "diff --git a/f b/f\nindex 7898192..0123456\n--- a/f\n+++ b/f\n@@ -1 +1,2 @@\n-a\n+b\n";
    assert_eq!(patched("a\n", cut), Err(Reason::InvalidChange));
    assert_eq!(patched("a\n", &cut.replace("7898192", "abcdef0")).as_deref(), Ok("b\n"));
}

#[test]
fn gits_ids_show_that_a_line_end_is_meant_as_written() {
    let patch = "diff --git a/f b/f\nindex 533790e..4565b4d\n--- a/f\n+++ b/f\n@@ -1,0 +2 @@\n+b\n";
    assert_eq!(patched("a\r\n", patch).as_deref(), Ok("a\r\nb\n"));
    assert_eq!(patched("c\r\n", patch).as_deref(), Ok("c\r\nb\r\n"));
}

#[test]
fn a_new_file_may_have_bare_blank_lines_and_diffs_own_deletion_deletes() {
    assert_eq!(patched("", "--- /dev/null\n+++ b/f\n@@ -0,0 +1,3 @@\n+a\n\n+c\n").as_deref(), Ok("a\n\nc\n"));
    let deletion = "--- a/f\t2026-01-01 00:00:00\n+++ b/f\t1970-01-01 00:00:00.0 +0000\n@@ -1 +0,0 @@\n-a\n";
    assert_eq!(parse(deletion).unwrap()[0].vacates(), Some("f"));
}

#[test]
fn no_slip_makes_a_part_of_the_change_pass_for_prose() {
    for patch in [
        "--- /dev/null\n+++ b/f\n@@ -0,0 +1,3 @@\n+a\nb\nc\n",
        "--- a/f\n+++ b/f\n@@ -1,2 +1,4 @@\n a\n-b\n+B\nB2\nB3\n",
        "--- a/f\n+++ b/f\n@@\n-a\n+A\n*** Delete File: g\n",
        "--- a/f\n+++ b/f\n@@ -1,3 +1,2 @@\n-a\n+A\n```\n- b\n",
        "--- a/f\n+++ b/f\n@@\n-a\n+A\n```\nThen:\n```\n-b\n+B\n```\n",
        "--- a/f\n+++ b/f\n@@\n-a\n+A\nThen:\n  @@ -2 +2 @@\n  -b\n  +B\n",
        "*** Begin Patch\n*** Delete File: g\n*** End Patch\n--- a/f\n+++ b/f\n@@\n-a\n+A\n",
    ] {
        assert_eq!(parse(patch).unwrap_err().reason, Reason::InvalidChange, "{patch}");
    }
}
