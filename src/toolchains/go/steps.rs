//! The go command and gofmt.

use std::path::Path;

use crate::toolchains::Formatter;
use crate::toolchains::programs::Site;
use crate::toolchains::programs::on_path;
use crate::toolchains::target::{Action, Target, read_manifest};
use crate::toolchains::{Format, Invocation, PlanError, TestDemand};

const REMEDY: &str = "install Go, and put its bin folder on PATH";

pub(super) fn steps(action: Action, target: &Target) -> Result<Vec<Invocation>, PlanError> {
    Ok(vec![step(action, target)?])
}

pub(super) fn formatter(site: Site, path: &Path) -> Result<Option<Formatter>, PlanError> {
    if path.extension().is_none_or(|it| it != "go") {
        return Ok(None);
    }
    Ok(Some(Formatter { program: on_path("gofmt", REMEDY)?, arguments: Vec::new(), folder: site.folder.into() }))
}

fn step(action: Action, target: &Target) -> Result<Invocation, PlanError> {
    let module = module(target);
    let packages = packages(target, module.as_deref())?;
    let mut step = match action {
        Action::FormatCheck => {
            let mut step = target.step(action, on_path("gofmt", REMEDY)?, &["-l"]);
            let paths = target.changed_files(&["go"])?.unwrap_or(packages);
            let paths: Vec<_> = paths.iter().map(|package| package.trim_end_matches("/...").to_owned()).collect();
            target.expect_files(if target.selection.packages.is_empty() { &[] } else { &paths }, &["go"])?;
            step.arguments.extend(paths);
            return Ok(Invocation { format: Format::FileList, ..step });
        }
        Action::Check => target.step(action, on_path("go", REMEDY)?, &["vet"]),
        Action::Test => {
            let mut step = target.step(action, on_path("go", REMEDY)?, &["test", "-v", "-count=1"]);
            step.push(target.selection.filter.iter().flat_map(|filter| ["-run", filter.as_str()]));
            Invocation { tests: target.selection.demand(TestDemand::AtLeast(1)), ..step }
        }
    };
    step.arguments.extend(packages);
    Ok(Invocation { format: Format::Own { toolchain: &super::TOOLCHAIN, module }, ..step })
}

fn module(target: &Target) -> Option<String> {
    let text = read_manifest(&target.path("go.mod"))?;
    let name = text.lines().find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next())?;
    Some(name.trim_matches('"').to_owned())
}

/// Patterns that name folders of this project, whether they were given so or as import paths.
fn packages(target: &Target, module: Option<&str>) -> Result<Vec<String>, PlanError> {
    let given = target.package_folders()?;
    if !given.is_empty() {
        let local = |package: String| match module.and_then(|module| package[2..].strip_prefix(module)) {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => format!(".{rest}"),
            _ => package,
        };
        return Ok(given.into_iter().map(local).collect());
    }
    // `./...` matches nothing in a go.work folder that is no module itself.
    let used = used_modules(&read_manifest(&target.path("go.work")).unwrap_or_default());
    let pattern = |folder: String| match folder.trim_end_matches('/') {
        folder if folder.starts_with('/') || folder.split('/').next().is_some_and(|it| it == "." || it == "..") => {
            format!("{folder}/...")
        }
        folder => format!("./{folder}/..."),
    };
    Ok(if used.is_empty() { vec!["./...".into()] } else { used.into_iter().map(pattern).collect() })
}

/// The folders that the `use` directives of a go.work name, alone or in a block.
fn used_modules(work: &str) -> Vec<String> {
    let (mut used, mut block) = (Vec::new(), None);
    for line in work.lines().map(str::trim) {
        let (verb, rest) = match block {
            Some(_) if line.starts_with(')') => {
                block = None;
                continue;
            }
            Some(verb) => (verb, line),
            None => line.split_at(line.find(|it: char| !it.is_alphabetic()).unwrap_or(line.len())),
        };
        let folder = match rest.trim_start().split_at_checked(1) {
            Some(("(", rest)) => {
                block = Some(verb).filter(|_| !rest.trim_start().starts_with(')'));
                None
            }
            Some((quote @ ("\"" | "`"), rest)) => rest.split(quote).next(),
            _ => rest.split("//").next().and_then(|it| it.split_whitespace().next()),
        };
        used.extend(folder.filter(|_| verb == "use").map(String::from));
    }
    used
}

#[cfg(test)]
mod tests {
    #[test]
    fn modules_are_found_however_they_are_written() {
        let work = "go 1.22\r\nuse a // one\r\nuse(\n\t// no\n\tuser\n\t\"./c d\"\n\t`../e`\n)\nreplace (\n\t./x => ./y\n)\nuse ()\nuse .";
        assert_eq!(super::used_modules(work), ["a", "user", "./c d", "../e", "."]);
    }
}
