//! What a cell costs, beside Monty and Node.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use cellgate::{Answer, Call, Class, Mode, Request, Runtime, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::measure::{BINARY, Bench, children, median, megabytes, report, side_by_side, time};

/// Long enough for a pool to refill, and for the processors to go idle.
const PAUSE: Duration = Duration::from_millis(3);
const SUSTAINED_CELLS: u32 = 4000;
const CALLERS: u32 = 8;

struct Echo;

#[derive(Deserialize, JsonSchema)]
struct Number {
    n: u64,
}

impl Tool for Echo {
    type Arguments = Number;
    type Output = u64;
    const NAME: &str = "echo";
    const DESCRIPTION: &str = "Gives its argument back.";
    const CLASS: Class = Class::Read;

    async fn call(&self, number: Number, _: Call) -> Answer<u64> {
        Answer::done(number.n)
    }
}

async fn run(runtime: &Runtime, calls: u64) {
    let source = format!(
        "let total = 0; for (let n = 0; n < {calls}; n++) total += (await tools.echo({{n}})).output; return total"
    );
    let result = runtime.run(Request::new(Mode::Read, source)).await;
    assert_eq!((result.output.result, result.output.warnings), (Some(json!((0..calls).sum::<u64>())), vec![]));
}

/// Each side takes a number of tool calls, and gives seconds.
fn beside_monty(caller: &str, ours: &dyn Fn(u64) -> f64, monty: &dyn Fn(u64) -> f64) {
    let rested = |side: &dyn Fn(u64) -> f64| {
        std::thread::sleep(PAUSE);
        side(1)
    };
    let after_a_pause = side_by_side(500, || rested(ours), || rested(monty));
    report(&format!("A warm cell with one tool call, {caller}, after a 3 ms pause"), "Monty", after_a_pause);
    let one = side_by_side(10, || median((0..100).map(|_| ours(1))), || median((0..100).map(|_| monty(1))));
    report("The same, back to back", "Monty", one);
    let many = side_by_side(20, || ours(501), || monty(501));
    report("Each further tool call", "Monty", ((many.0 - one.0) / 500.0, (many.1 - one.1) / 500.0));
}

pub fn cells() {
    let (bench, executor) = (Bench::new(), tokio::runtime::Runtime::new().unwrap());
    let builder = || Runtime::builder(&bench.root).state_folder(&bench.state).worker_executable(BINARY).tool(Echo);
    let pooled = builder().build().unwrap();
    let ours = |calls| {
        let start = Instant::now();
        executor.block_on(run(&pooled, calls));
        start.elapsed().as_secs_f64()
    };

    let mut python = bench.command("python3", &["-B", "-c", include_str!("sessions.py")]);
    python.env("CELLGATE_BINARY", BINARY).env("PYTHONPATH", concat!(env!("CARGO_MANIFEST_DIR"), "/sdk/python/src"));
    let mut python = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let pipes = RefCell::new((python.stdin.take().unwrap(), BufReader::new(python.stdout.take().unwrap()).lines()));
    let in_python = |side: &str, calls: u64| {
        let (orders, answers) = &mut *pipes.borrow_mut();
        writeln!(orders, "{side} {calls}").unwrap();
        answers.next().expect("Python has failed").unwrap().parse::<f64>().unwrap()
    };
    let monty = |calls| in_python("monty", calls);
    beside_monty("from Python", &|calls| in_python("cellgate", calls), &monty);
    beside_monty("from Rust", &ours, &monty);
    drop(pipes);
    python.wait().unwrap();

    let node = bench.command("node", &["-p", "process.execPath"]).output().unwrap().stdout;
    let node = String::from_utf8(node).unwrap();
    let mut cold = bench.command(BINARY, &["run", "-e", "return 1"]);
    let cold = side_by_side(200, || time(&mut cold), || time(bench.command(node.trim(), &["-e", "1"]).env_clear()));
    report("Cold `cellgate run -e 'return 1'`", "`node -e 1`", cold);

    let workers: Vec<_> = children(std::process::id()).into_iter().flat_map(children).collect();
    let size = median(workers.iter().map(|&worker| megabytes(worker, "Pss")));
    println!("| An idle worker's memory | {size:.2} MB PSS | | |");

    let spawning = builder().ready_workers(0).build().unwrap();
    let rate = |runtime: &Runtime, callers, cells| executor.block_on(sustained(runtime, callers, cells));
    for callers in [1, CALLERS] {
        let (ours, baseline) = (rate(&pooled, callers, SUSTAINED_CELLS), rate(&spawning, callers, SUSTAINED_CELLS / 8));
        report(
            &format!("A sustained stream of cells, {callers} at once, for each"),
            "a spawn for each cell",
            (1.0 / ours, 1.0 / baseline),
        );
    }
}

async fn sustained(runtime: &Runtime, callers: u32, cells: u32) -> f64 {
    let start = Instant::now();
    let caller = |runtime: Runtime| async move {
        for _ in 0..cells / callers {
            run(&runtime, 1).await;
        }
    };
    (0..callers).map(|_| caller(runtime.clone())).collect::<tokio::task::JoinSet<_>>().join_all().await;
    f64::from(cells) / start.elapsed().as_secs_f64()
}
