//! Named places where a test can crash, fail or pause the host. Release builds have none.
//!
//! `CELLGATE_FAIL_POINT` holds `NAME=ACTION` or `NAME#N=ACTION` (on the Nth visit only), several
//! joined by commas. The actions are `kill` (SIGKILL), `error` (an I/O error) and `pause:PATH`
//! (make `PATH.reached`, then wait until `PATH.go` exists).

/// Evaluates to an `io::Result<()>`.
macro_rules! fail_point {
    ($name:literal) => {{
        #[cfg(debug_assertions)]
        let outcome = $crate::base::fail_points::visit($name);
        #[cfg(not(debug_assertions))]
        let outcome = std::io::Result::Ok(());
        outcome
    }};
}
pub(crate) use fail_point;

#[cfg(debug_assertions)]
pub fn visit(name: &'static str) -> std::io::Result<()> {
    use std::collections::BTreeMap;
    use std::sync::Mutex;

    use rustix::process::{Signal, getpid, kill_process};

    static VISITS: Mutex<BTreeMap<&str, u32>> = Mutex::new(BTreeMap::new());
    let Ok(plan) = std::env::var("CELLGATE_FAIL_POINT") else { return Ok(()) };
    let visit = *crate::base::lock(&VISITS).entry(name).and_modify(|visits| *visits += 1).or_insert(1);
    let mut entries = plan.split(',').filter_map(|entry| entry.split_once('='));
    match entries.find(|(point, _)| *point == name || *point == format!("{name}#{visit}")) {
        None => Ok(()),
        Some((_, "kill")) => Ok(kill_process(getpid(), Signal::KILL)?),
        Some((_, action)) => {
            let path = action.strip_prefix("pause:");
            let path = path.ok_or_else(|| std::io::Error::other(format!("injected failure at {name}")))?;
            std::fs::write(format!("{path}.reached"), "")?;
            while std::fs::exists(format!("{path}.reached"))? && !std::fs::exists(format!("{path}.go"))? {
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
            Ok(())
        }
    }
}
