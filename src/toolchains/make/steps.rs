//! Which target serves each action.

use crate::toolchains::programs::on_path;
use crate::toolchains::target::{Action, Target, read_manifest};
use crate::toolchains::{Invocation, PlanError, TestDemand};

/// In the order in which make looks for them.
pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

const FORMAT_GOALS: &[&str] = &["format-check", "format_check", "check-format", "fmt-check", "check-fmt"];

pub(super) fn steps(action: Action, target: &Target) -> Result<Vec<Invocation>, PlanError> {
    let selection = target.selection;
    if !selection.packages.is_empty() || (action == Action::Test && selection.filter.is_some()) {
        return Err(PlanError::Unsupported(
            "make cannot pick packages or tests; leave out `scope` and `test.filter`".into(),
        ));
    }
    target.refuse_changed_only(action, "make")?;
    let text = MAKEFILES.iter().find_map(|name| read_manifest(&target.path(name))).unwrap_or_default();
    let goals = goals(&text);
    let first_of = |names: &[&'static str]| names.iter().copied().find(|name| goals.contains(name));
    let (goal, wanted) = match action {
        Action::FormatCheck => (first_of(FORMAT_GOALS), "format-check"),
        Action::Test => (first_of(&["test", "tests", "check"]), "test"),
        // By GNU's custom `check` runs the tests, unless another target does.
        Action::Check => {
            let check = first_of(&["test", "tests"]).and(first_of(&["check"]));
            (check.or(first_of(&["all", "build"])).or(goals.first().copied().filter(|it| builds(it))), "all")
        }
    };
    let goal = goal.ok_or_else(|| {
        PlanError::Unsupported(format!(
            "the Makefile has no `{wanted}` target; add one, or name a command under [validators]"
        ))
    })?;
    let mut step = target.step(action, on_path("make", "install it")?, &[]);
    step.is_likely_build = action == Action::Check;
    // The first target may be named by a variable.
    step.push(Some(goal).filter(|it| !it.contains('$')));
    if action == Action::Test {
        step.tests = selection.demand(TestDemand::SomeIfCountable);
    }
    Ok(vec![step])
}

/// The targets that `makefile` itself has a rule for, in order.
fn goals(makefile: &str) -> Vec<&str> {
    let rules = makefile.lines().filter(|it| !it.starts_with(['\t', '#'])).filter_map(|it| it.split_once(':'));
    let rules = rules.filter(|(names, rest)| !names.contains('=') && !rest.trim_start_matches(':').starts_with('='));
    rules
        .flat_map(|(names, _)| names.split_whitespace())
        .filter(|it| !it.starts_with(['.', '-']) && !it.contains('%'))
        .collect()
}

fn builds(goal: &str) -> bool {
    !["help", "usage", "clean", "install"].contains(&goal)
}
