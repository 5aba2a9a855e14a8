"""The index's lists. All share one sorted set, where a list is a range of members that sort by time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import add
from typing import NamedTuple

from warmstart_schemas.keys import IndexKeys
from warmstart_schemas.limits import DAY
from warmstart_worker.index.connection import Redis, Word, run_script
from warmstart_worker.index.typed_client import checked
from warmstart_worker.voting.contribution import BY_FAMILY, Posting, on_day

_POSTINGS_PER_CALL = 4000  # a few milliseconds of the server's time
_LISTS_PER_CALL = 250


class Listing(NamedTuple):
    """A list's size, cold sessions included, the time of its oldest posting, and its latest, newest first."""

    size: int
    oldest: float
    latest: list[Posting]


def member_of(posting: Posting) -> str:
    list_name, at, session_key, note = posting
    return f"{_from_time(list_name, at)}|{session_key}|{note}"


def _from_time(list_name: str, at: float) -> str:
    return f"{list_name}|{round(at * 1000):014}"


def _posting_of(member: str) -> Posting:
    list_name, milliseconds, session_key, note = member.split("|")
    return Posting(list_name, int(milliseconds) / 1000, session_key, note)


class Postings:
    """Reads the lists. Only the commit script writes them."""

    def __init__(self, server: Redis, keys: IndexKeys) -> None:
        self._server = server
        self._key, self._folded = keys.postings, keys.folded

    def newest_first(self, list_name: str, most: int | None = None) -> Iterator[Posting]:
        before, left = f"({list_name}}}", most
        while left is None or left > 0:
            count = min(left or _POSTINGS_PER_CALL, _POSTINGS_PER_CALL)
            page = [m.decode() for m in self._server.zrevrangebylex(self._key, before, f"[{list_name}|", 0, count)]
            yield from map(_posting_of, page)
            if len(page) < count:
                return
            before, left = f"({page[-1]}", left and left - count

    def oldest(self, list_name: str) -> list[Posting]:
        found = self._server.zrangebylex(self._key, f"[{list_name}|", f"({list_name}}}", 0, 1)
        return [_posting_of(member.decode()) for member in found]

    def describe(self, list_names: Sequence[str], latest: int) -> list[Listing]:
        listings, step = [], min(_LISTS_PER_CALL, max(1, _POSTINGS_PER_CALL // latest))
        for start in range(0, len(list_names), step):
            asked: list[Word] = [latest, *list_names[start : start + step]]
            for text in run_script(self._server, "lists", [self._key, self._folded], asked, list[bytes]):
                size, oldest, *members = text.decode().splitlines()
                listings.append(
                    Listing(int(size), _posting_of(oldest).at if oldest else 0, [*map(_posting_of, members)])
                )
        return listings

    def by_family(self, list_name: str, families: int, each: int) -> list[Posting]:
        """The latest postings of some of a list's users or root sessions, however many any one of them has."""
        asked: list[Word] = [f"{BY_FAMILY}{list_name}:", families, each]
        found = run_script(self._server, "families", [self._key], asked, list[bytes])
        return [_posting_of(member.decode()) for member in found]

    def counts_between(self, list_name: str, times: Sequence[float]) -> list[int]:
        """How many postings fall between each time and the next. Once some are cold, it goes by whole days."""
        pipeline, days = self._server.pipeline(transaction=False), [int(at // DAY) for at in times]
        days[-1] += 1
        cold = [0] * (len(times) - 1)
        if self._server.exists(self._folded):
            times = [day * DAY for day in days]
            each = self._server.hmget(self._folded, [on_day(list_name, day) for day in range(days[0], days[-1])])
            cold = [
                sum(int(one or 0) for one in each[start - days[0] : end - days[0]]) for start, end in pairwise(days)
            ]
        for start, end in pairwise(times):
            pipeline.zlexcount(self._key, f"[{_from_time(list_name, start)}", f"({_from_time(list_name, end)}")
        return [*map(add, checked(pipeline.execute(), list[int]), cold)]
