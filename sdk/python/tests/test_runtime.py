import asyncio
import os
import signal
import threading

import pytest

import cellgate

EDIT = 'await tools.edit_project_files({changes: [{path: "a.txt", edits: [{old_text: "before", new_text: "after"}]}]});'
CHECK = 'await tools.project_validate({action: "check"});'
SEND = 'return await tools.send({text: "hi"})'


def sender(then=lambda: None):
    sent = []

    @cellgate.tool(kind="outside_mutation")
    def send(text: str) -> int:
        """Sends a message."""
        sent.append(text)
        return then() or len(sent)

    return send, sent


def test_edits_checks_and_undoes(project):
    with cellgate.Runtime(project) as runtime:
        done = runtime.run(EDIT + CHECK + "text('said'); return input.n", input={"n": 7})
        assert (done.verdict, done.result, done.content) == ("ok", 7, ["said"])
        assert [(it["tool"], it["success"]) for it in done.receipt] == [
            ("edit_project_files", True),
            ("project_validate", True),
        ]
        assert runtime.call("undo_cell", {"cell_id": done.cell_id}).success
    assert (project / "a.txt").read_text() == "before\n"


def test_a_draft_lands_later(project):
    with cellgate.Runtime(project) as runtime:
        assert runtime.run(EDIT + CHECK, draft="fix").draft["landed"] is False
        assert (project / "a.txt").read_text() == "before\n"
        assert runtime.call("land_draft", {"draft": "fix", "require": ["check"]}).success
    assert (project / "a.txt").read_text() == "after\n"


def test_a_repeated_key_calls_nothing_and_no_key_calls_again():
    send, sent = sender()
    for replayed in (False, True):
        with cellgate.Runtime(tools=[send]) as runtime:
            done = runtime.run(SEND, key="job-17")
            assert (done.replayed, done.result["output"], sent) == (replayed, 1, ["hi"])
    with cellgate.Runtime(tools=[send]) as runtime:
        assert [runtime.run(SEND).result["output"] for _ in range(2)] == [2, 3]


@pytest.mark.parametrize(
    ("error", "verdict", "outcomes"),
    [
        (ValueError("lost"), "unknown", ["outcome_unknown"]),
        (SystemExit("lost"), "unknown", ["outcome_unknown"]),
        (cellgate.Failed("lost"), "failed", ["known_result"]),
        (cellgate.NothingHappened("lost"), "failed", []),
    ],
)
def test_a_raising_tool(error, verdict, outcomes):
    def fail():
        raise error

    with cellgate.Runtime(tools=[sender(fail)[0]]) as runtime:
        done = runtime.run(SEND)
    assert (done.verdict, [it["outcome"] for it in done.receipt]) == (verdict, outcomes)
    assert "lost" in done.result["error"]


@pytest.mark.parametrize("output", [object(), float("nan"), "\ud800", {1: "a", "1": "b"}])
def test_an_output_with_no_json_form_is_unknown(output):
    with cellgate.Runtime(tools=[sender(lambda: output)[0]]) as runtime:
        assert runtime.run(SEND).verdict == "unknown"


def test_a_killed_host_leaves_the_mutation_unknown_and_never_repeats_it():
    send, sent = sender(lambda: os.kill(runtime.pid, signal.SIGKILL))
    with cellgate.Runtime(tools=[send]) as runtime:
        with pytest.raises(cellgate.HostLost):
            runtime.run(SEND, key="k")
        with pytest.raises(cellgate.Error, match="open a new one"):
            runtime.run("1")
    with cellgate.Runtime(tools=[send]) as runtime:
        assert (runtime.run(SEND, key="k").verdict, sent) == ("unknown", ["hi"])


def test_a_mutation_that_outlasts_the_drain_is_unknown():
    started, released = threading.Event(), threading.Event()
    with cellgate.Runtime(tools=[sender(lambda: started.set() or released.wait())[0]]) as runtime:
        running = runtime.start(SEND)
        started.wait()
        running.cancel()
        assert running.result().verdict == "unknown"
        released.set()


def test_progress_and_cancellation(project):
    (project / "cellgate.toml").write_text("validators.check.command = ['sh', '-c', 'echo going; exec tail -f a.txt']")
    heard = threading.Event()
    with cellgate.Runtime(project) as runtime:
        running = runtime.start(EDIT + CHECK, on_progress=lambda it: it.line and heard.set())
        assert heard.wait(60)
        running.cancel()
        done = running.result()
    assert (done.raw["output"]["failure_kind"], done.receipt[0]["state_changed"]) == ("cancelled", True)


def test_approvals(project):
    (project / "cellgate.toml").write_text("approval.tools = ['send']")
    send, sent = sender()
    with cellgate.Runtime(project, tools=[send]) as runtime:
        first, second = runtime.run(SEND), runtime.run(SEND)
        assert (first.verdict, first.approval["arguments"], sent) == ("pending", {"text": "hi"}, [])
        assert runtime.reject(first.cell_id, "reviewer").verdict == "failed"
        assert runtime.approve(second.cell_id, "reviewer").verdict == "ok"
        with pytest.raises(cellgate.Error):
            runtime.approve(second.cell_id, "reviewer")
    assert sent == ["hi"]


def test_a_validator_sees_the_dry_runs_copy(project):
    @cellgate.tool(kind="validator")
    def is_after(call: cellgate.Call) -> bool:
        return (call.root / "a.txt").read_text() == "after\n"

    with cellgate.Runtime(project, tools=[is_after]) as runtime:
        assert runtime.run(EDIT + "await tools.is_after({})", dry_run=True).verdict == "ok"
        assert runtime.run("await tools.is_after({})", mode="check").verdict == "failed"


def test_the_guide_declares_what_the_mode_admits():
    with cellgate.Runtime(tools=[sender()[0]]) as runtime:
        guide = runtime.describe()
        assert all("Sends a message." in it and "text: string" in it for it in (guide.description, guide.declarations))
        assert "read_files" not in guide.declarations and "send" not in runtime.describe("read").description


def test_what_cannot_start_says_why(project):
    with pytest.raises(cellgate.Error, match="missing"):
        cellgate.Runtime(project / "missing")
    with cellgate.Runtime(project) as runtime, pytest.raises(cellgate.Error, match="timeout_ms"):
        runtime.run("1", timeout=5)


def test_async_tools_overlap_on_the_callers_loop_and_a_cancelled_task_stops_its_cell():
    async def main():
        barrier, stuck = asyncio.Barrier(3), asyncio.Event()

        @cellgate.tool(kind="read")
        async def meet() -> int:
            return await barrier.wait()

        @cellgate.tool(kind="read")
        async def hang() -> None:
            stuck.set()
            await asyncio.Event().wait()

        async with cellgate.AsyncRuntime(tools=[meet, hang]) as runtime:
            done = await runtime.run("return Promise.all([1, 2, 3].map(() => tools.meet({})))")
            assert sorted(it["output"] for it in done.result) == [0, 1, 2]
            running = runtime.start("await tools.hang({})")
            task = asyncio.ensure_future(running)
            await stuck.wait()
            task.cancel()
            assert (await running).raw["output"]["failure_kind"] == "cancelled"

    asyncio.run(main())
