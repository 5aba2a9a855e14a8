from tests.pipeline.harness import publish, settled
from tests.sessions import RECOVERY
from warmstart_schemas.hashing import owner_key
from warmstart_worker.index.views import read_view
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
