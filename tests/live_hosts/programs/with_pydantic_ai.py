from common import MODE, MODEL_URL, PROMPTS, pasted, run_async, shell
from pydantic_ai import ModelRetry
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


def bash(command: str) -> str:
    """Runs a shell command."""
    return shell(command, ModelRetry)


model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=f"{MODEL_URL}/v1", api_key="none"))
agent = pasted("pydantic-ai", model=model, tools=[bash])["agent"]
agent.instructions(lambda: "Be brief.")


async def session():
    history = None
    for prompt in PROMPTS:
        if MODE == "streamed":
            async with agent.run_stream(prompt, message_history=history) as result:
                await result.get_output()
        else:
            result = await agent.run(prompt, message_history=history)
        history = result.all_messages()
        assert b"[warmstart " not in result.all_messages_json()


if MODE == "sync":
    earlier = None
    for prompt in PROMPTS:
        earlier = agent.run_sync(prompt, message_history=earlier).all_messages()
else:
    run_async(session)
