//! Configuring, building and testing, in the project's own build folder if it has one.

use std::path::Path;

use crate::toolchains::programs::on_path;
use crate::toolchains::target::{Action, Target, read_manifest};
use crate::toolchains::{Invocation, PlanError, TestDemand};

pub const LISTS: &str = "CMakeLists.txt";

const BUILD_FOLDERS: [&str; 4] = ["build", "_build", "cmake-build-debug", "out"];

pub(super) fn steps(action: Action, target: &Target) -> Result<Vec<Invocation>, PlanError> {
    if action == Action::FormatCheck {
        return Err(PlanError::Unsupported(
            "CMake has no format check; name a command under [validators.format_check]".into(),
        ));
    }
    if !target.selection.packages.is_empty() {
        return Err(PlanError::Unsupported("CMake has no packages; leave out `scope`".into()));
    }
    on_path("cmake", "install CMake 3.20 or later")?;
    // The lists of a subfolder cannot be configured by themselves.
    let is_project = |folder: &&Path| {
        let text = read_manifest(&target.source.join(folder).join(LISTS)).unwrap_or_default().to_lowercase();
        text.lines()
            .any(|line| line.trim_start().strip_prefix("project").is_some_and(|it| it.trim_start().starts_with('(')))
    };
    let folder = target.site.folder.ancestors().find(is_project).unwrap_or(target.site.folder);
    let is_configured = |name: &&str| target.site.root.join(folder).join(name).join(super::CACHE).is_file();
    let build = BUILD_FOLDERS.into_iter().find(is_configured).unwrap_or("\"$TMPDIR/build\"");
    let jobs = std::thread::available_parallelism().map_or(1, usize::from);
    // One command, since $TMPDIR lasts no longer than that.
    let mut script = format!("cmake -S . -B {build} && cmake --build {build} --parallel {jobs}");
    if action == Action::Test {
        script += &format!(" && ctest --test-dir {build} --output-on-failure \"$@\"");
    }
    let mut step = Invocation::new(action.name(), folder, "sh", &["-c", &script]);
    if action == Action::Test {
        step.push(target.selection.filter.iter().flat_map(|filter| ["sh", "-R", filter.as_str()]));
        step.tests = target.selection.demand(TestDemand::AtLeast(1));
    }
    Ok(vec![step])
}
