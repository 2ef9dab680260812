import asyncio
import runpy
from pathlib import Path

from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel


def test_the_agent_is_told_of_the_tool_and_gets_the_receipt():
    def model(messages, info):
        if len(messages) == 1:
            assert "Sends a message to the team" in info.function_tools[0].description
            return ModelResponse([ToolCallPart("run_cell", {"source": "await tools.send({text: 'hello'})"})])
        return ModelResponse([TextPart(messages[-1].parts[0].content["output"]["verdict"])])

    example = runpy.run_path(str(Path(__file__).parents[1] / "examples/pydantic_ai_agent.py"))
    assert asyncio.run(example["ask"](FunctionModel(model), "Greet the team.")) == "ok"
    assert example["outbox"] == ["hello"]
