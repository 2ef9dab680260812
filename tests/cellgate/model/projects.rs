//! Small projects whose tests pass while every part is there, and no part has the value 3.

pub struct Project {
    /// The bare command, for `sh`.
    pub test: &'static str,
    pub fixed: &'static [(&'static str, &'static str)],
    /// Each has an `@` where its value goes, so all of its versions have one size.
    pub parts: &'static [(&'static str, &'static str)],
}

pub static MAKE: Project = Project {
    test: "make test",
    fixed: &[
        (".gitignore", "gate/\nobjs/\n/tool\n"),
        (
            "Makefile",
            "test: objs/app tool\n\tobjs/app\n\t./tool\n\
             objs/app: $(patsubst src/%.c,objs/%.o,$(wildcard src/*.c))\n\tcc -o $@ $^\n\
             objs/%.o: src/%.c\n\tmkdir -p objs && cc -c -o $@.part $< && sh hold.sh && cp $@.part $@\n\
             tool: tool.c\n\tcc -o $@ $<\n",
        ),
        ("hold.sh", "while [ -e gate/hold ]; do : > gate/held; sleep 0.01; done\n"),
        ("src/main.c", "int a(void), b(void);\nint main(void) { return a() == 3 || b() == 3; }\n"),
    ],
    parts: &[
        ("src/a.c", "int a(void) { return @; }\n"),
        ("src/b.c", "int b(void) { return @; }\n"),
        ("tool.c", "int main(void) { return @ == 3; }\n"),
    ],
};

pub static CARGO: Project = Project {
    test: "cargo test --workspace --offline",
    fixed: &[
        (".gitignore", "gate/\ntarget/\n"),
        (
            "Cargo.toml",
            "[package]\nname = 'top'\nedition = '2021'\n[lib]\ndoctest = false\n[workspace]\nmembers = ['member']\n",
        ),
        ("member/Cargo.toml", "[package]\nname = 'member'\nedition = '2021'\n[lib]\ndoctest = false\n"),
        (
            "src/lib.rs",
            "#[cfg(test)]\nmod a;\n#[test]\nfn data() {\n    assert_ne!(include_str!(\"data.txt\"), \"3\");\n}\n",
        ),
    ],
    parts: &[
        ("src/a.rs", "#[test]\nfn a() {\n    assert_ne!(@, 3);\n}\n"),
        ("src/data.txt", "@"),
        ("member/src/lib.rs", "#[test]\nfn b() {\n    assert_ne!(@, 3);\n}\n"),
    ],
};

pub static PYTEST: Project = Project {
    test: "python3 -m pytest -q",
    fixed: &[
        (".gitignore", "gate/\n__pycache__/\n.pytest_cache/\n"),
        ("pytest.ini", "[pytest]\n"),
        ("test_all.py", "import a\nimport b\nimport c\n\n\ndef test_all():\n    assert 3 not in (a.V, b.V, c.V)\n"),
    ],
    parts: &[("a.py", "V = @\n"), ("b.py", "V = @\n"), ("c.py", "V = @\n")],
};

pub static GO: Project = Project {
    test: "go test -count=1 ./...",
    fixed: &[
        (".gitignore", "gate/\n"),
        ("go.mod", "module top\n\ngo 1.19\n"),
        (
            "all_test.go",
            "package top\n\nimport (\n\t\"os/exec\"\n\t\"testing\"\n)\n\nfunc TestAll(t *testing.T) {\n\
             \tif A == 3 || B == 3 || exec.Command(\"sh\", \"c.sh\").Run() != nil {\n\t\tt.Fail()\n\t}\n}\n",
        ),
    ],
    parts: &[("a.go", "package top\n\nvar A = @\n"), ("b.go", "package top\n\nvar B = @\n"), ("c.sh", "[ @ != 3 ]\n")],
};
