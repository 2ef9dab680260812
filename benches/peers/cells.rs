//! What a cell costs, beside Monty and Node.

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

pub fn cells() {
    let (bench, executor) = (Bench::new(), tokio::runtime::Runtime::new().unwrap());
    let builder = || Runtime::builder(&bench.root).state_folder(&bench.state).worker_executable(BINARY).tool(Echo);
    let pooled = builder().build().unwrap();
    let ours = |calls| {
        let start = Instant::now();
        executor.block_on(run(&pooled, calls));
        start.elapsed().as_secs_f64()
    };

    let mut python = bench.command("python3", &["-c", include_str!("monty.py")]);
    let mut python = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut orders, mut answers) =
        (python.stdin.take().unwrap(), BufReader::new(python.stdout.take().unwrap()).lines());
    let mut monty = move |calls: u64| {
        writeln!(orders, "{calls}").unwrap();
        answers.next().expect("Monty has failed").unwrap().parse::<f64>().unwrap()
    };
    let rested = |sample: &mut dyn FnMut() -> f64| {
        std::thread::sleep(PAUSE);
        sample()
    };
    let after_a_pause = side_by_side(500, || rested(&mut || ours(1)), || rested(&mut || monty(1)));
    report("Warm cell with one tool call, after a 3 ms pause", "Monty", after_a_pause);
    let one = side_by_side(10, || median((0..100).map(|_| ours(1))), || median((0..100).map(|_| monty(1))));
    report("Warm cell with one tool call, back to back", "Monty", one);
    let many = side_by_side(20, || ours(501), || monty(501));
    report("Each further tool call", "Monty", ((many.0 - one.0) / 500.0, (many.1 - one.1) / 500.0));
    drop(monty);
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
        println!(
            "| Cells a second, {callers} at once | {ours:.0} | a spawn for each: {baseline:.0} | {:.2}× |",
            ours / baseline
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
