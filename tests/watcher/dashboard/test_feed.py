from lidar_watcher.dashboard.events import Inbox
from lidar_watcher.dashboard.feed import Feed
from support.marks import Marks


def test_it_reconnects_only_for_other_frames(projects):
    """Every key says what is wanted, and a first frame is dear."""
    folder, inbox = Marks(projects, {"old.txt": "BAD\n"}).folder, Inbox()
    feed = Feed(str(folder.root), inbox)

    def until(holds):
        for _ in range(20):
            if any(holds(event.frame) for event in inbox.wait(timeout=3)):
                return
        raise AssertionError("no such frame came")

    feed.start()
    until(lambda frame: frame["headline"] == "converged")
    connection = feed._connection
    feed.ask_for(baseline=False, filter="")
    assert feed._connection is connection
    feed.ask_for(baseline=True, filter="")
    until(lambda frame: frame["baseline"])
