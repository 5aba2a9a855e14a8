"""A request to the dashboard, and the addresses that lead back to where it was made."""

import math
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, NamedTuple
from urllib.parse import urlencode

from warmstart_schemas.items import Learnt
from warmstart_schemas.keys import PREFIX
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.dead_letters import DeadLetter, dead_letters
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.status import Status, Unreadable, guarded, read_status
from warmstart_worker.index.views import owners_with, read_items, some_owners
from warmstart_worker.operations.curation import items_for, kind_of
from warmstart_worker.web.backend import Backend, check_namespace
from warmstart_worker.web.banners import Banner
from warmstart_worker.web.problems import RequestError

_PAGE_SIZE = 25
_USERS_LISTED = 50
_KEPT_FIELDS = ("type", "name", "page", "range", "live", "item", "user", "kind")
_OWN_PAGE = re.compile(r"/(ns/\w[\w.-]*(/[a-z-]+)?)?(\?[\w=&%.+~-]*)?(#[\w-]+)?", re.ASCII)


class Page(NamedTuple):
    """One page of a long list."""

    items: Sequence[Any]
    number: int
    pages: int
    skipped: int


class Listed(NamedTuple):
    """`is_partial` if there are more users than a page can read."""

    items: list[Learnt]
    is_partial: bool


@dataclass(frozen=True)
class Visit:
    """`fields` are those of the query or the form. `banner` is that of the action which led here."""

    backend: Backend
    path: str
    namespace: str
    fields: Mapping[str, str]
    banner: Banner | None = None

    @cached_property
    def space(self) -> Namespace:
        check_namespace(self.namespace)
        if not (space := self.backend.namespace(self.namespace)).exists():
            message = f"There is no namespace {self.namespace}. One appears when an agent first publishes to it."
            raise RequestError(404, "not_found", message)
        return space

    @cached_property
    def status(self) -> Status:
        if isinstance(status := guarded(read_status, self.space), Unreadable):
            message = (
                f"Namespace {self.namespace} cannot be read: {status.unreadable}. Look among the keys that start with "
                f"`{PREFIX}:{self.namespace}:` for one that another program wrote."
            )
            raise RequestError(500, "unreadable", message)
        return status

    @cached_property
    def item(self) -> Learnt:
        """The one that a form or link names. The page that it came from may be out of date."""
        return self.find(self.field("item"), self.field("owner"))

    def find(self, wanted: str, user: str) -> Learnt:
        for read in (partial(items_for, user=user), read_items):
            if item := next((one for one in read(self.space) if one.id == wanted), None):
                return item
        fate = "has been deleted from" if wanted in self.space.policy().deleted else "is no longer in"
        raise RefusedError(f"That item {fate} namespace {self.namespace}.")

    def listed(self, count: str | None) -> Listed:
        """The shared items, with the own ones of the user who was asked for, or else of some that have this kind."""
        if user := self.field("user").strip():
            return Listed(items_for(self.space, user), False)
        most = _USERS_LISTED + 1
        owners = owners_with(self.space, count, most) if count else some_owners(self.space, most)
        items = read_items(self.space, owners=owners[:_USERS_LISTED])
        if (sought := self.field("owner")) and all(one.user != sought for one in items):
            items += (one for one in items_for(self.space, sought) if one.user)
        return Listed(items, len(owners) > _USERS_LISTED)

    @cached_property
    def letters(self) -> list[DeadLetter]:
        """Those that a form or link names. "All" leaves out any that arrived after its page was shown."""
        wanted, letters = self.field("letter"), dead_letters(self.space)
        try:
            newest = float(self.field("until") or "inf")
        except ValueError:
            raise RequestError(422, "invalid_request", "`until` must be a number.") from None
        if chosen := [letter for letter in letters if wanted in ("all", letter.id) and letter.at <= newest]:
            return chosen
        which = "Those dead letters have" if wanted == "all" else "That dead letter has"
        raise RefusedError(f"{which} already been retried or dropped in namespace {self.namespace}.")

    @cached_property
    def once(self) -> str:
        """Marks this page's forms, so that one sent twice can be told from the same request made afresh."""
        return secrets.token_hex(8)

    @property
    def back(self) -> str | None:
        """The page that a form or link came from. It is never another site."""
        return back if _OWN_PAGE.fullmatch(back := self.field("back")) else None

    def field(self, name: str) -> str:
        return self.fields.get(name, "")

    def here(self, **changes: object) -> str:
        """This page's address, with its filter and page number. A change to nothing removes a field."""
        query = {name: self.field(name) for name in _KEPT_FIELDS} | changes
        return f"{self.path}?{urlencode({name: value for name, value in query.items() if value})}".rstrip("?")

    def at_row(self, page: Page, row: int, item_id: str = "") -> str:
        """This page, scrolled to a place in its list, with an item open."""
        return f"{self.here(page=page.number, item=item_id)}#row-{row}"

    def link(self, item: Learnt) -> str:
        """Where an item is listed."""
        query = urlencode({"item": item.id} | ({"owner": item.user} if item.user else {}))
        return f"/ns/{self.namespace}/{kind_of(item)}s?{query}#item-{item.id}"

    def page(self, items: Sequence[Any], key: str = "id") -> Page:
        """The page that was asked for, or else the one that holds the item that was."""
        pages, asked = math.ceil(len(items) / _PAGE_SIZE) or 1, self.field("page")[:9]
        if asked.isdecimal():
            number = min(max(int(asked), 1), pages)
        else:
            places = (at for at, one in enumerate(map(attrgetter(key), items)) if one == self.field("item"))
            number = next(places, 0) // _PAGE_SIZE + 1
        skipped = (number - 1) * _PAGE_SIZE
        return Page(items[skipped : skipped + _PAGE_SIZE], number, pages, skipped)
