import asyncio

from common import MODE, MODEL_URL, PROMPTS, pasted, run_async, shell
from loom import Agent, Model, tool


@tool(description="Runs a shell command.", read_only=True)
async def bash(command: str) -> str:
    return await asyncio.to_thread(shell, command, RuntimeError)


async def session():
    agent = Agent(model=Model.openai("scripted", api_base=f"{MODEL_URL}/v1", api_key="none"), tools=[bash])
    pasted("loom", agent=agent)
    if MODE == "concurrent":
        await asyncio.gather(*map(agent.run, PROMPTS))
        return
    conversation = agent.session()
    for prompt in PROMPTS:
        if MODE == "streamed":
            async for _ in conversation.stream(prompt):
                pass
        else:
            await conversation.run(prompt)


run_async(session)
