import signal
import threading

from common import MODEL_URL, PROMPTS
from hermes_cli.plugins import discover_plugins
from hermes_state import SessionDB
from run_agent import AIAgent

discover_plugins()
agent = AIAgent(
    base_url=f"{MODEL_URL}/v1",
    api_key="none",
    provider="custom",
    model="scripted",
    session_db=SessionDB(),
    enabled_toolsets=["terminal", "delegation", "memory"],
    quiet_mode=True,
)
signal.signal(signal.SIGINT, lambda *_: agent.interrupt())
history = None
for prompt in PROMPTS:
    history = agent.run_conversation(prompt, conversation_history=history)["messages"]
for thread in threading.enumerate():
    if thread.name == "bg-review":
        thread.join()
