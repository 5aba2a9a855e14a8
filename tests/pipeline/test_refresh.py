import pytest

from tests.pipeline.harness import learn, lessons_of, namespace_on, publish, settled
from tests.sessions import RECOVERY, RUN
from warmstart_schemas.control import ItemDeleted
from warmstart_schemas.hashing import owner_key
from warmstart_schemas.items import Lesson, Template
from warmstart_worker.index import views
from warmstart_worker.index.views import read_view
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.operations import curation
from warmstart_worker.pipeline import catch_up
from warmstart_worker.pipeline import refresh as refreshing
from warmstart_worker.pipeline.batches import index_entries
from warmstart_worker.pipeline.refresh import refresh


def test_the_shared_view_does_not_wait_for_own_views_that_there_is_no_time_for(space):
    space.open()
    users = [f"user{n}" for n in range(25)]
    publish(space, *(settled(user, *RECOVERY, user=user) for user in users))
    index_entries(space, space.events.take_new(25))

    def served():
        return sum(bool(read_view(space, owner_key(user)).items) for user in users)

    refresh(space, own_seconds=0)
    assert (bool(read_view(space).items), served(), space.is_stale()) == (True, 0, True)
    refresh(space)
    assert (served(), space.is_stale()) == (25, False)


def sessions_of(user, *calls):
    return [settled(f"{user}{n}", *calls, user=user) for n in range(3)]


def own_ids(space, user):
    return {item.id for item in read_view(space, owner_key(user)).items}


def test_in_a_hurry_whoever_has_just_settled_goes_first_and_then_those_with_no_view(server, space, monkeypatch):
    monkeypatch.setattr(views, "_JUST_SETTLED", 1)
    monkeypatch.setattr(refreshing, "_USERS_AT_ONCE", 1)
    known = [f"known{n}" for n in range(8)]
    earlier = [settled(user, RUN, user=user) for user in known]
    later = [settled(f"later{n}", *RECOVERY, user=user) for n, user in enumerate(["new"] * 5 + known)]
    learn(space, *earlier)
    for event in later:
        publish(space, event)
        index_entries(space, space.events.take_new(1))
    publish(space, later[0])
    space.events.take_new(1)  # so that an event is waiting
    voted, view_of = [], refreshing.view_of

    def noted(sample, *rest):
        voted.append((sample.user, len(sample.digests), owner_key("new") in views.stale_users(space)))
        return view_of(sample, *rest)

    monkeypatch.setattr(refreshing, "view_of", noted)
    refresh(space, own_seconds=3600)
    assert voted[:2] == [(known[-1], 2, True), ("new", 3, True)]
    assert ("new", 5, True) in voted
    learn(plain := namespace_on(server, "plain"), *earlier, *later)
    assert (own_ids(space, "new"), views.stale_users(space)) == (own_ids(plain, "new"), [])


def test_a_deletion_votes_only_the_own_views_that_it_can_change(space, monkeypatch):
    learn(space, *sessions_of("ada", *RECOVERY), *sessions_of("bo", RUN))
    voted, view_of, lesson = [], refreshing.view_of, lessons_of(space)[0]
    monkeypatch.setattr(refreshing, "view_of", lambda one, *rest: voted.append(one.user) or view_of(one, *rest))
    curation.delete(space, lesson)
    assert (set(voted), lesson.id in own_ids(space, "ada")) == ({"", "ada"}, False)


@pytest.mark.parametrize("kind", [Lesson, Template])
def test_restoring_votes_only_the_own_views_that_the_deletion_changed(space, monkeypatch, kind):
    learn(space, *sessions_of("ada", *RECOVERY), *sessions_of("bo", RUN))
    before = own_ids(space, "ada")
    item = next(one for one in views.items_of(space, kind) if one.id in before)
    curation.delete(space, item)
    voted, view_of = [], refreshing.view_of
    monkeypatch.setattr(refreshing, "view_of", lambda one, *rest: voted.append(one.user) or view_of(one, *rest))
    curation.restore(space, item.id)
    assert (set(voted), own_ids(space, "ada")) == ({"", "ada"}, before)


def test_a_deleted_item_is_not_served_from_own_views_that_are_left_to_the_workers(space, client, monkeypatch):
    learn(space, *sessions_of("ada", *RECOVERY), *sessions_of("bo", RUN))
    lesson, bos = lessons_of(space)[0], own_ids(space, "bo")
    assert lesson.id in client.preview(prompt="Fix the failing test", user="ada").item_ids
    for role in ("dispatch", "work"):
        WholeServer(space.server).beat(f"{role} here 1", 60)
    monkeypatch.setattr(catch_up, "OWN_VIEWS_SECONDS", 0)
    curation.delete(space, lesson)
    assert (own_ids(space, "ada"), own_ids(space, "bo"), space.is_stale()) == (set(), bos, True)
    assert lesson.id not in client.preview(prompt="Fix the failing test", user="ada").item_ids
    refresh(space)
    assert (bool(own_ids(space, "ada")), lesson.id in own_ids(space, "ada"), space.is_stale()) == (True, False, False)


def test_an_own_view_that_a_decision_overtakes_is_voted_again(space, monkeypatch):
    learn(space, *sessions_of("ada", *RECOVERY))
    deletions, view_of = [ItemDeleted(version=1, at=1, item_id=(lesson := lessons_of(space)[0]).id)], refreshing.view_of

    def overtaken(*arguments):
        if deletions:
            space.decide(deletions.pop())
        return view_of(*arguments)

    views.mark_users_stale(space)
    monkeypatch.setattr(refreshing, "view_of", overtaken)
    refresh(space)
    assert (bool(own_ids(space, "ada")), lesson.id in own_ids(space, "ada")) == (True, False)
