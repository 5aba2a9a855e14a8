"""A namespace on a real server with no workers: tests put a view in, and read the events out."""

from uuid import uuid4

import msgspec
import redis

from warmstart_schemas.events import SessionSettled
from warmstart_schemas.items import Lesson
from warmstart_schemas.keys import VIEW_BODY, VIEW_TAG, Keys
from warmstart_schemas.view import Forecasts, Item, View
from warmstart_schemas.wire import decode_event, pack

BRIEFING, HINT = "[warmstart briefing]", "[warmstart hint]"
FAILING, FIXED = "python3 report.py", "python3 report.py --format csv"
ERROR = "report.py: error: the following arguments are required: --format"
ADVICE = "Add --format csv."


def lesson(tool, number=0, advice=ADVICE):
    return Lesson(
        id=f"{number:012x}",
        tool=tool,
        error=ERROR,
        advice=advice,
        brief=f"{tool} ({ERROR}): {advice}",
        kind="changed_arguments",
        sessions=3,
    )


class Namespace:
    def __init__(self, url, name):
        self._url, self._keys = url, Keys(name)

    def serve(self, *lessons, **view):
        """Every session is expected to meet these lessons' errors, at a cost that makes any of them worth saying."""
        items = tuple(
            Item("lesson", one.id, msgspec.Raw(msgspec.msgpack.encode(one)), topic=0, worth=100, tools=(one.tool,))
            for one in lessons
        )
        body = pack(View(items=items, forecasts=Forecasts(topics=1, usual={0: 1}), **view))
        with redis.Redis.from_url(self._url) as server:
            server.hset(self._keys.view, mapping={VIEW_TAG: uuid4().hex, VIEW_BODY: body})

    def events(self, kind=SessionSettled):
        with redis.Redis.from_url(self._url) as server:
            events = [decode_event(fields) for _, fields in server.xrange(self._keys.events)]
        return [event for event in events if isinstance(event, kind)]

    def statuses(self):
        """The latest status of each session."""
        return {event.session_id: event.status for event in self.events()}

    def calls(self, session_id=None):
        """The latest form of each call that was published."""
        events = [event for event in self.events() if session_id in (None, event.session_id)]
        return list({(event.session_id, call.id): call for event in events for call in event.calls}.values())
