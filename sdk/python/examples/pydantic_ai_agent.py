"""An agent whose one tool runs cells. Usage: python pydantic_ai_agent.py MODEL PROMPT"""

import asyncio
import sys
from typing import Any

from pydantic_ai import Agent, RunContext
from pydantic_ai.models import Model

import cellgate

outbox: list[str] = []


@cellgate.tool(kind="outside_mutation")
def send(text: str) -> int:
    """Sends a message to the team, and gives its number."""
    outbox.append(text)
    return len(outbox)


async def ask(model: Model | str, prompt: str) -> str:
    async with cellgate.AsyncRuntime(tools=[send]) as runtime:
        agent = Agent(model)

        @agent.tool(description=(await runtime.describe()).description)
        async def run_cell(context: RunContext[object], source: str) -> dict[str, Any]:
            # With a key, a call that is delivered twice still runs once.
            return (await runtime.run(source, key=f"{context.run_id}/{context.tool_call_id}", brief=True)).raw

        return (await agent.run(prompt)).output


if __name__ == "__main__":
    print(asyncio.run(ask(*sys.argv[1:3])))
