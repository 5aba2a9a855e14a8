"""How an action's result gets to the person who asked for it: once, on the page that they were on."""

import base64
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from typing import Annotated, Literal
from urllib.parse import urlsplit

import msgspec
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

# A cookie, because a banner in the address would be shown again by a reload, and the next page may come from another
# replica. It holds a sentence about an item, and never the item's text.
_COOKIE = "warmstart-banner"
_COOKIE_SECONDS = 60
_LONGEST_WORDS = 1500
_REPEAT_SECONDS = 5.0


class Banner(msgspec.Struct, frozen=True):
    """What an action did, or why it did nothing. `link` leads to what it changed, whose id and user are `item`."""

    words: str
    tone: Literal["good", "warn"] = "good"
    link: Annotated[str, msgspec.Meta(pattern=r"^/ns/")] | None = None
    item: tuple[str, str] | None = None


def redirect_with(banner: Banner, address: str) -> Response:
    """A redirect, so that reloading the page repeats nothing."""
    banner = msgspec.structs.replace(banner, words=banner.words[:_LONGEST_WORDS])  # a cookie holds 4 kB
    packed = base64.urlsafe_b64encode(msgspec.msgpack.encode((urlsplit(address).path, banner)))
    answer = RedirectResponse(address, 303)
    answer.set_cookie(_COOKIE, packed.decode().rstrip("="), _COOKIE_SECONDS, httponly=True, samesite="strict")
    return answer


def waiting_banner(request: Request) -> Banner | None:
    """The banner that is meant for this page, and not for one in another tab."""
    with suppress(ValueError, msgspec.MsgspecError):
        packed = base64.urlsafe_b64decode(request.cookies.get(_COOKIE, "") + "==")
        path, banner = msgspec.msgpack.decode(packed, type=tuple[str, Banner])
        return banner if path == request.scope["path"] else None
    return None


def mark_shown(answer: Response) -> None:
    answer.delete_cookie(_COOKIE, httponly=True, samesite="strict")


class Repeats:
    """A double click sends a form twice, and the browser shows only the second answer. So both get the first banner.

    Nothing's safety rests on this: a repeat that comes later, or to another replica, finds its work already done.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._banners: dict[Hashable, Future[Banner]] = {}
        self._ended: dict[Hashable, float] = {}

    def run_once(self, form: Hashable, action: Callable[[], Banner]) -> Banner:
        own: Future[Banner] = Future()
        with self._lock:
            for old in [key for key, at in self._ended.items() if time.monotonic() - at > _REPEAT_SECONDS]:
                del self._banners[old], self._ended[old]
            first = self._banners.setdefault(form, own)
        if first is own:
            try:
                own.set_result(action())
            except Exception as error:  # noqa: BLE001 (raised below, for every caller)
                own.set_exception(error)
            with self._lock:
                self._ended[form] = time.monotonic()
        return first.result()
