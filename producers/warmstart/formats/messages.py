"""Hands each message of a list to the reader of its format."""

from warmstart.formats import openai_chat
from warmstart.formats.session import Session
from warmstart.formats.values import Row, word_of


def add_message(session: Session, message: Row) -> bool:
    """Adds a message in any format, and says whether it was one."""
    role = word_of(message.get("role"))
    if role not in openai_chat.ROLES:
        return False
    openai_chat.add(session, message, role)
    return True
