//! What this machine can do, whatever the workspace.

use std::process::Stdio;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::process::Command;
use tokio::time::timeout;

use super::{Diagnosis, Status};
use crate::cell::Limits;
use crate::toolchains;
use crate::worker::protocol::{Death, FromWorker, Start, ToWorker};
use crate::worker::{self, Pool};

const PATIENCE: Duration = Duration::from_secs(20);
const SMALL_LIMIT_MIB: u64 = 32;
/// It holds four times that.
const GREEDY_SCRIPT: &str = "return Array.from({length: 16}, () => new Uint8Array(8 << 20)).length";

impl Diagnosis {
    /// A worker refuses to run a script unless it has put all of its protections in place.
    pub async fn worker(&mut self) {
        match run_script("return 6 * 7", Limits::default().memory_mib).await {
            Ok(Ok(FromWorker::Returned(Some(value)))) if value == "42" => {}
            Err(cause) | Ok(Err(Death::Crashed(cause))) => {
                return self.note("worker", Status::Problem, format!("a test script did not run: {cause}"));
            }
            Ok(other) => return self.note("worker", Status::Problem, format!("a test script gave {other:?}")),
        }
        // Some kernels accept the limit and never enforce it.
        let limits_memory = matches!(run_script(GREEDY_SCRIPT, SMALL_LIMIT_MIB).await, Ok(Err(Death::OutOfMemory)));
        let protections = worker::protections(limits_memory);
        let named = |wanted| protections.iter().filter(move |it| it.1 == wanted).map(|it| it.0);
        self.worker_protections = named(true).collect();
        let has = format!("a test script ran on {}\nhas: {}", worker::RUNTIME, self.worker_protections.join(", "));
        match named(false).collect::<Vec<_>>().join(", ").as_str() {
            "" => self.note("worker", Status::Ok, has),
            lacks => self.note("worker", Status::Warning, format!("{has}\nlacks, on this platform: {lacks}")),
        }
    }

    pub async fn toolchains(&mut self) {
        let of_languages = toolchains::ALL.iter().flat_map(|toolchain| toolchain.probes.iter().copied());
        let probes: Vec<_> = [("git", "--version")].into_iter().chain(of_languages).collect();
        let versions = join_all(probes.iter().map(|(program, argument)| version(program, argument))).await;
        let (mut lines, mut missing) = (Vec::new(), Vec::new());
        for ((program, _), version) in probes.into_iter().zip(versions) {
            match &version {
                Some(version) => lines.push(format!("{program}: {version}")),
                None => missing.push(program),
            }
            self.toolchains.insert(program.into(), version.into());
        }
        if !missing.is_empty() {
            lines.push(format!("not found: {}", missing.join(", ")));
        }
        // The others matter only to projects that use them.
        let status = if missing.contains(&"git") { Status::Warning } else { Status::Ok };
        self.note("toolchains", status, lines.join("\n"));
    }
}

/// Straight to a worker, so that nothing is recorded.
async fn run_script(source: &str, memory_mib: u64) -> Result<Result<FromWorker, Death>, String> {
    let pool = Pool::new(std::env::current_exe().map_err(|error| error.to_string())?, 0);
    let mut worker = pool.take().await.map_err(|error| error.to_string())?;
    worker.send(ToWorker::Start(Start {
        source: source.into(),
        input: None,
        tools: Vec::new(),
        namespaces: Vec::new(),
        seed: 0,
        memory_mib,
        script_seconds: Limits::default().script_seconds,
        report_idle: false,
    }));
    timeout(PATIENCE, worker.receive()).await.map_err(|_| "it gave no answer".into())
}

/// Asked outside the workspace, where no file of the project can choose what runs, and with no download.
async fn version(program: &str, argument: &str) -> Option<String> {
    let mut command = Command::new(program);
    command
        .arg(argument)
        .current_dir("/")
        .envs(toolchains::pairs(|it| it.settings))
        .envs(toolchains::pairs(|it| it.offline_settings));
    let output = timeout(PATIENCE, command.stdin(Stdio::null()).kill_on_drop(true).output()).await.ok()?.ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let version = text.lines().next()?.trim_start_matches(program).trim_start().trim_start_matches("version ");
    output.status.success().then(|| version.to_owned())
}
