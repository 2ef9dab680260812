"""The official Python client, with and without the handshake."""

import asyncio
import json
import os
import tempfile
import unittest
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

MUTATE = "execute_mutating_code_mode"
EDIT = 'await tools.edit_project_files({changes: [{path: "a.txt", edits: [{old_text: "before", new_text: "after"}]}]});'
REQUEST = {"source": EDIT + 'return tools.project_validate({action: "check"});', "idempotency_key": "k"}
GATED = "echo x >> gate/started; while [ -e gate/started ] && [ ! -e gate/go ]; do sleep 0.02; done"


async def call(client, tool, arguments, **options):
    result = await client.call_tool(tool, arguments, read_timeout_seconds=60, **options)
    assert json.loads(result.content[0].text) == result.structured_content
    assert result.is_error != result.structured_content["success"]
    return result.structured_content["output"]


class WithHandshake(unittest.IsolatedAsyncioTestCase):
    mode, revision = "legacy", "2025-11-25"

    def setUp(self):
        outside = Path(self.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        self.root, self.state = outside / "work", outside / "state"
        (self.root / "gate").mkdir(parents=True)
        (self.root / ".gitignore").write_text("gate/\n")
        (self.root / "a.txt").write_text("before\n")

    def client(self, handoff_secs=60, more="", **options):
        validator = f"[validators.check]\ncommand = {json.dumps(['sh', '-c', GATED])}"
        (self.root / "cellgate.toml").write_text(f"{validator}\n[limits]\nhandoff_secs = {handoff_secs}\n{more}")
        server = StdioServerParameters(
            command=os.environ["CELLGATE"],
            args=["serve", "-C", str(self.root)],
            env={"CELLGATE_STATE_DIR": str(self.state)},
        )
        return Client(server, mode=self.mode, **options)

    async def release(self, *_progress):
        (self.root / "gate/go").touch()

    async def test_lists_edits_and_checks_with_progress(self):
        async with self.client() as client:
            self.assertEqual(client.protocol_version, self.revision)
            self.assertIn(MUTATE, [tool.name for tool in (await client.list_tools()).tools])
            done = await call(client, MUTATE, REQUEST, progress_callback=self.release)
            described = await call(client, "describe_tools", {"names": ["read_files"]})
        self.assertEqual((done["verdict"], (self.root / "a.txt").read_text()), ("ok", "after\n"))
        self.assertIn("read_files(args", described["declarations"])

    async def test_hands_off_and_after_a_restart_continues_and_repeats_by_key(self):
        async with self.client(handoff_secs=0) as client:
            first = await call(client, MUTATE, REQUEST)
        self.assertEqual(first["verdict"], "pending")
        await self.release()
        async with self.client() as client:
            continuation = first["effect_receipt"]["children"][1]["continuation"]
            observed = await call(client, continuation["tool"], continuation["arguments"])
            again = await call(client, MUTATE, REQUEST)
        self.assertEqual(observed["items"][0]["output"]["status"], "completed")
        self.assertEqual((again["replayed"], again["cell_id"]), (True, first["cell_id"]))
        self.assertEqual((self.root / "gate/started").read_text(), "x\n")

    async def test_cancels(self):
        async with self.client() as client:
            running = asyncio.create_task(call(client, MUTATE, REQUEST))
            while not (self.root / "gate/started").exists() and not running.done():
                await asyncio.sleep(0.01)
            running.cancel()
            again = await call(client, MUTATE, REQUEST)
            jobs = (await call(client, "list_jobs", {}))["jobs"]
        self.assertEqual((again["failure_kind"], jobs[0]["status"]), ("cancelled", "stopped"))
        self.assertTrue(again["effect_receipt"]["children"][0]["state_changed"])

    async def test_asks_the_person_for_an_approval(self):
        async def answer(_context, question):
            return ElicitResult(action="accept", content={"approve": "+after" in question.message})

        async with self.client(more='[approval]\npaths = ["a.txt"]', elicitation_callback=answer) as client:
            done = await call(client, MUTATE, {"source": EDIT})
        self.assertEqual((done["verdict"], (self.root / "a.txt").read_text()), ("ok", "after\n"))


class Stateless(WithHandshake):
    mode, revision = "auto", "2026-07-28"
