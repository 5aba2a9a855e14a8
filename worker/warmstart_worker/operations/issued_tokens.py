"""Tokens for one user or one server. They are kept in Redis, as hashes, so every replica knows of a change at once."""

import secrets
from hashlib import sha256

import msgspec

from warmstart.outgoing import scrub_id
from warmstart_schemas.hashing import stable_hash
from warmstart_schemas.keys import TOKENS
from warmstart_schemas.terms import Sender
from warmstart_worker.index.connection import Redis
from warmstart_worker.web.tokens import Grant

PREFIX = b"wst_"
_ID_DIGITS = 12


def token_hash(token: bytes) -> str:
    return sha256(token).hexdigest()


def token_id(hashed: str) -> str:
    return hashed[:_ID_DIGITS]


def issue(server: Redis, namespace: str, sender: Sender, holder: str) -> bytes:
    """A holder's tokens all start alike, so that a client with a new one still finds its spool."""
    grant = Grant("agent", namespace, sender, scrub_id(holder))
    token = PREFIX + f"{stable_hash(f'{sender} {holder}', _ID_DIGITS)}_{secrets.token_hex(24)}".encode()
    server.hset(TOKENS, token_hash(token), msgspec.json.encode(grant))
    return token


def issued(server: Redis, namespace: str) -> dict[str, Grant]:
    """By their hashes."""
    grants = {hashed.decode(): grant_in(stored) for hashed, stored in server.hscan_iter(TOKENS, count=1000)}
    return {hashed: grant for hashed, grant in grants.items() if grant.namespace == namespace}


def revoke(server: Redis, namespace: str, holder_or_id: str) -> int:
    """Returns how many tokens that was."""
    name = scrub_id(holder_or_id)
    doomed = [hashed for hashed, grant in issued(server, namespace).items() if name in (grant.holder, token_id(hashed))]
    return server.hdel(TOKENS, *doomed) if doomed else 0


def grant_in(stored: bytes) -> Grant:
    return msgspec.json.decode(stored, type=Grant)
