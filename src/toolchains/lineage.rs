//! Which source an ignored file may have been built from, as far as names tell.
//!
//! Each text is a list of words, and each file's path is relative to its package.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::{is_lock_file, is_manifest, is_package_folder};

/// A kind of file that builds make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OutputKind {
    JavaScript,
    Native,
    /// The native code of one source file.
    Object,
    Jvm,
    Stylesheet,
    Protobuf,
    /// Other code whose path says that a generator wrote it.
    Generated,
}

/// A file that an installer has copied from one of the workspace's own projects.
pub struct InstalledCopy {
    /// The folder of the project's manifest.
    pub project: PathBuf,
    /// How its original's path ends.
    pub module: PathBuf,
    pub copy: PathBuf,
}

const CODE: &str = "js mjs cjs jsx ts mts cts tsx py pyi go rs c cc cpp h hpp java kt rb";
const TEMPLATES: &str = "in j2 tmpl";
/// A person makes their own settings from such a file, and no build does.
const PATTERNS_OF_SETTINGS: &str = "example sample dist default";
/// What editors, merges and runs leave under the name of a source file.
const BY_PRODUCTS: &str = "log pid lock tmp bak old orig rej swp out actual diff local";
const DATA: &str = "json yaml yml toml xml csv sql txt";
/// How the names of their settings begin.
const BUILDERS_OF_SCRIPTS: &str = "package tsconfig build rollup webpack tsup esbuild babel gulpfile";
const OUTPUT_FOLDERS: &str = "dist build out output lib bin esm cjs es bundle compiled gen generated";
/// Ignored folders that hold other people's code, or reports.
const NO_BUILDS: &str = "vendor third_party bower_components deps _deps .yarn .eggs .git coverage htmlcov";
/// Source with one of these among its folders, or between the dots of its name, goes into no product.
const NO_INPUTS: &str = "test tests __tests__ __mocks__ spec e2e fixtures testdata bench benches benchmarks example \
    examples doc docs scripts";

impl OutputKind {
    /// The kinds that `output` is of.
    pub fn of(output: &Path, is_executable: impl Fn() -> bool) -> Vec<Self> {
        let is_code = has_extension(output, CODE);
        let is_protobuf = is_code && has_word(output, "pb pb2");
        let is_native = has_extension(output, "so dylib node wasm a")
            || output.to_string_lossy().contains(".so.")
            || (output.extension().is_none() || has_extension(output, "out bin exe test")) && is_executable();
        let kinds = [
            (Self::JavaScript, has_extension(output, "js mjs cjs") || is_declaration(output)),
            (Self::Native, is_native),
            (Self::Object, has_extension(output, "o obj")),
            (Self::Jvm, has_extension(output, "class jar")),
            (Self::Stylesheet, has_extension(output, "css")),
            (Self::Protobuf, is_protobuf),
            (Self::Generated, is_code && !is_protobuf && has_word(output, "gen generated codegen")),
        ];
        kinds.into_iter().filter_map(|(kind, is_it)| is_it.then_some(kind)).collect()
    }

    /// Whether `source` is in a language that gives such files.
    pub fn comes_from(self, source: &Path) -> bool {
        let extensions = match self {
            Self::JavaScript => "ts mts cts tsx js mjs cjs jsx vue svelte coffee",
            Self::Native | Self::Object => "c cc cpp cxx h hh hpp s f90 zig swift rs go pyx pxd",
            Self::Jvm => "java kt scala groovy",
            Self::Stylesheet => "css scss sass less styl",
            Self::Protobuf => "proto",
            Self::Generated => "proto thrift fbs graphql gql prisma j2 tmpl in y l",
        };
        has_extension(source, extensions)
    }

    /// Whether `source` is data or settings that such a build may read, as other things do too.
    pub fn may_read(self, source: &Path) -> bool {
        let name = source.file_name().unwrap_or_default().to_string_lossy();
        match self {
            _ if is_lock_file(source) => false,
            Self::JavaScript => name.split(['.', '-']).next().is_some_and(|it| is_among(it, BUILDERS_OF_SCRIPTS)),
            Self::Native => is_among(&name, "setup.py Makefile CMakeLists.txt meson.build binding.gyp"),
            Self::Generated => has_extension(source, DATA) && is_part_of_product(source) && !is_manifest(source),
            Self::Object | Self::Jvm | Self::Stylesheet | Self::Protobuf => false,
        }
    }
}

/// Whether `output`, which is of `kinds` and shares its stem with `source`, is that file compiled, converted, copied or
/// filled in.
pub fn is_made_from(output: &Path, kinds: &[OutputKind], source: &Path) -> bool {
    let name = if has_extension(source, TEMPLATES) { source.file_stem() } else { None };
    let is_compiled = !has_extension(source, "h hh hpp pxd") && kinds.iter().any(|it| it.comes_from(source));
    let is_converted = [source, output].iter().all(|it| it.extension().is_some())
        && ![CODE, PATTERNS_OF_SETTINGS].iter().any(|it| has_extension(source, it))
        && !has_extension(output, BY_PRODUCTS)
        && kinds.is_empty();
    is_compiled || is_converted || [source.file_name(), name].contains(&output.file_name())
}

/// Whether `source` goes into what the package builds, as tests, examples and settings do not.
pub fn is_part_of_product(source: &Path) -> bool {
    let (folders, name) = (source.parent().unwrap_or(source), source.file_name().unwrap_or_default().to_string_lossy());
    let is_beside_it = source.iter().any(|it| it.as_encoded_bytes().starts_with(b"."))
        || folders.iter().any(|it| is_among(&it.to_string_lossy(), NO_INPUTS))
        || name.split('.').any(|it| is_among(it, NO_INPUTS))
        || name.contains(".config.")
        || name.ends_with("_test.go");
    !is_beside_it
}

/// Whether its path says that `file` is built, and is not someone's local settings.
pub fn is_named_as_output(file: &Path) -> bool {
    has_word(file, OUTPUT_FOLDERS)
}

/// What an output's name shares with its source's: `a` for `a.js`, `a.d.ts`, `a.abi3.so`, `a.h.in` and `a.ts`.
pub fn shared_stem(path: &Path) -> &OsStr {
    let stem = path.file_stem().unwrap_or_default();
    Path::new(stem)
        .file_stem()
        .filter(|_| is_declaration(path) || has_extension(path, "so") || has_extension(path, TEMPLATES))
        .unwrap_or(stem)
}

/// TypeScript's types alone. A check may write them and build nothing else.
pub fn is_declaration(path: &Path) -> bool {
    has_extension(path, "ts mts cts") && path.file_stem().is_some_and(|it| has_extension(it.as_ref(), "d"))
}

/// `ar` adds to the library that it finds, and so keeps the code of a source that is gone.
pub fn keeps_old_members(output: &Path) -> bool {
    has_extension(output, "a")
}

/// Whether the ignored `folder`, whose path is absolute, may hold what was built from the project's own source.
pub fn may_hold_builds(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    !is_among(&name, NO_BUILDS) && !name.contains("cache") && !is_package_folder(folder)
}

fn has_extension(path: &Path, extensions: &str) -> bool {
    path.extension().and_then(OsStr::to_str).is_some_and(|it| is_among(it, extensions))
}

fn has_word(path: &Path, words: &str) -> bool {
    path.to_string_lossy().split(|it: char| !it.is_alphanumeric()).any(|word| is_among(word, words))
}

fn is_among(word: &str, words: &str) -> bool {
    words.as_bytes().split(|byte| *byte == b' ').any(|it| it == word.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_takes_in_the_products_source_in_its_own_languages() {
        for (output, source, is_taken_in) in [
            ("dist/bundle.js", "src/util.ts", true),
            ("dist/index.d.ts", "src/util.ts", true),
            ("dist/bundle.js", "src/util.test.ts", false),
            ("dist/bundle.js", "test/util.ts", false),
            ("dist/bundle.js", "eslint.config.js", false),
            ("dist/bundle.js", "README.md", false),
            ("dist/bundle.js", "tsconfig.json", true),
            ("dist/bundle.js", "package.json", true),
            ("dist/bundle.js", "rollup.config.js", true),
            ("dist/site.css", "styles/_colours.scss", true),
            ("app", "main.c", true),
            ("bin/app", "cmd/main_test.go", false),
            ("pkg/_fast.cpython-312-x86_64-linux-gnu.so", "pkg/_fast.c", true),
            ("pkg/_fast.cpython-312-x86_64-linux-gnu.so", "pkg/slow.py", false),
            ("pkg/api_pb2.py", "api.proto", true),
            ("pkg/api_pb2.py", "docker-compose.yml", false),
            ("gen/limits.py", "limits.yaml", true),
            ("gen/limits.ts", "package.json", false),
            ("pkg/_version.py", "pkg/core.py", false),
            ("data/users.csv", "src/users.ts", false),
        ] {
            let (kinds, source) = (OutputKind::of(output.as_ref(), || true), Path::new(source));
            let takes_in =
                |kind: &OutputKind| kind.comes_from(source) && is_part_of_product(source) || kind.may_read(source);
            assert_eq!(kinds.iter().any(takes_in), is_taken_in, "{output} {source:?}");
        }
    }

    #[test]
    fn data_may_be_converted_into_any_file_of_its_name_but_a_by_product() {
        for (output, source, is_made) in [
            ("ru/app.mo", "ru/app.po", true),
            ("dist/a.css", "src/a.scss", true),
            ("dist/a.json", "src/a.yaml", true),
            ("seed.db", "seed.sql", true),
            ("config.json", "config.py", false),
            ("config.ini", "config.example", false),
            ("build.log", "build.sh", false),
        ] {
            let kinds = OutputKind::of(output.as_ref(), || false);
            assert_eq!(is_made_from(output.as_ref(), &kinds, source.as_ref()), is_made, "{output}");
        }
    }
}
