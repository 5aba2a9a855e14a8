from common import MODEL_URL, PROMPTS, pasted, run_async, shell
from loom import Agent
from loom.builtin.llms.openai import OpenAILLM
from loom.interfaces.tool import BaseTool
from pydantic import BaseModel


class Arguments(BaseModel):
    command: str


class Bash(BaseTool):
    name, description, args_schema = "bash", "Runs a shell command.", Arguments

    async def run(self, command):
        return shell(command, RuntimeError)


async def session():
    # It offers tools only to models with such a name.
    agent = Agent(OpenAILLM("none", "scripted-gpt-4", f"{MODEL_URL}/v1"), tools=[Bash()])
    pasted("loom", agent=agent)
    for prompt in PROMPTS:
        await agent.run(prompt)


run_async(session)
