//! A seeded walk through edits, saves, git, drafts, commands, undo, gc, kills and validators, over real projects.
//!
//! Its judge is the project's own tool on a clean copy of the same bytes. `CELLGATE_MODEL_STEPS` and
//! `CELLGATE_MODEL_SEED` make it longer, or another walk.

mod judge;
mod projects;
mod steps;

use projects::Project;
use steps::Walk;

fn walk(project: &'static Project) {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (steps, seed) = (setting("CELLGATE_MODEL_STEPS", 30), setting("CELLGATE_MODEL_SEED", 1));
    let mut walk = Walk::new(project, seed);
    (0..steps).for_each(|_| walk.step());
    let (passes, failures) = walk.judged();
    println!("{}: {steps} steps, with {passes} passes and {failures} failures judged", project.test);
    assert!(passes > 0 && failures > 0, "the walk is too short to show anything");
}

#[test]
fn make() {
    walk(&projects::MAKE);
}

#[test]
fn cargo() {
    walk(&projects::CARGO);
}

#[test]
#[ignore = "needs pytest; see .ci/toolchains.sh"]
fn pytest() {
    walk(&projects::PYTEST);
}

#[test]
#[ignore = "needs Go; see .ci/toolchains.sh"]
fn go() {
    walk(&projects::GO);
}
