import os
import time

from warmstart.briefing import Briefing
from warmstart.kept_briefings import Kept, KeptBriefings

KEPT = Kept(Briefing(reason="empty"))


def test_a_briefing_leaves_the_disk_after_a_month(tmp_path):
    KeptBriefings(tmp_path).keep("old", KEPT)
    long_ago = time.time() - 31 * 86_400
    for file in tmp_path.rglob("*"):
        os.utime(file, (long_ago, long_ago))
    KeptBriefings(tmp_path).keep("new", KEPT)
    assert [KeptBriefings(tmp_path).recall(name) for name in ("old", "new")] == [None, KEPT]
