from uuid import uuid4

from agents import Agent, OpenAIChatCompletionsModel, SQLiteSession, set_tracing_disabled
from common import MODE, MODEL_URL, PROMPTS, pasted, run_async, shell
from openai import AsyncOpenAI


def bash(command: str) -> str:
    """Runs a shell command."""
    return shell(command, RuntimeError)


set_tracing_disabled(True)
model = OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=f"{MODEL_URL}/v1", api_key="none"))
tool = pasted("openai-agents", 1, your_function=bash)["tool"]
agent = Agent("reporter", instructions="Be brief.", model=model, tools=[tool])
runner = pasted("openai-agents")["runner"]
stored = SQLiteSession(uuid4().hex)


async def session():
    for prompt in PROMPTS:
        if MODE == "streamed":
            async for _ in runner.run_streamed(agent, prompt, session=stored).stream_events():
                pass
        else:
            await runner.run(agent, prompt, session=stored, max_turns=1 if MODE == "one-turn" else 10)
    assert "[warmstart " not in str(await stored.get_items())


if MODE == "sync":
    for prompt in PROMPTS:
        runner.run_sync(agent, prompt, session=stored)
elif MODE == "anonymous":
    history = []
    for prompt in PROMPTS:
        history = runner.run_sync(agent, [*history, {"role": "user", "content": prompt}]).to_input_list()
else:
    run_async(session)
