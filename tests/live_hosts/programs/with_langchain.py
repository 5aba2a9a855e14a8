from uuid import uuid4

from common import MODE, MODEL_URL, PROMPTS, pasted, run_async, shell
from langchain_core.tools import ToolException, tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver


@tool
def bash(command: str) -> str:
    """Runs a shell command."""
    return shell(command, ToolException)


bash.handle_tool_error = MODE != "unhandled"
model = ChatOpenAI(model="scripted", base_url=f"{MODEL_URL}/v1", api_key="none", max_retries=0)
agent = pasted("langchain", model=model, tools=[bash])["agent"]


async def with_a_thread():
    agent.checkpointer = InMemorySaver()
    for prompt in PROMPTS:
        state = await agent.ainvoke({"messages": [("user", prompt)]}, {"configurable": {"thread_id": thread}})
        assert "[warmstart " not in str(state)


if MODE == "async":
    thread = uuid4().hex
    run_async(with_a_thread)
else:
    history = []
    for prompt in PROMPTS:
        history = agent.invoke({"messages": [*history, ("user", prompt)]})["messages"]
