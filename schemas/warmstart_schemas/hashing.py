"""Hashes that are stored or compared across processes, so they must never change."""

from _blake2 import blake2b  # hashlib's own, without loading OpenSSL, which costs a hook 3% of its time


def stable_hash(text: str, digits: int) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=digits // 2).hexdigest()


def item_id(*parts: str) -> str:
    """The id of a template, a lesson or a fact."""
    return stable_hash("\0".join(parts), 12)


def session_key(session_id: str) -> str:
    """Stands for a session in keys and tombstones, so that its id, which is user text, never does."""
    return stable_hash(f"session\0{session_id}", 20)


def user_key(user: str) -> str:
    return stable_hash(f"user\0{user}", 20)


def hashed_id(identifier: str) -> str:
    """What is published in place of an id that holds a secret. It stays the same when it is hashed again."""
    is_hashed = len(identifier) == 31 and identifier[:7] == "hashed-" and not identifier[7:].strip("0123456789abcdef")
    return identifier if is_hashed else f"hashed-{stable_hash(identifier, 24)}"


def owner_key(user: str) -> str:
    """Names a user's own view. It is the same whether or not their name was published as a hash."""
    return hashed_id(user)[-20:]


def name_key(name: str | None) -> str:
    """Stands for a project, host or task type in the view, which must not show one user's words to another."""
    return stable_hash(f"name\0{name}", 12) if name else ""


def session_fraction(purpose: str, session_id: str) -> float:
    """A number in [0, 1), uniform over sessions and independent between purposes."""
    return int(stable_hash(f"{purpose}\0{session_id}", 12), 16) / float(1 << 48)
