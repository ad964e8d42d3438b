import json

import pytest

from lidar_watcher.daemon.service import read_request
from lidar_watcher.protocol import encode
from lidar_watcher.protocol.answers import HookEvent
from lidar_watcher.protocol.requests import Hook, Init, ListErrors, Pgo, ReviewWork, Watch

ODD = "caf\udce9"


@pytest.mark.parametrize(
    "sent",
    [
        Init(session="one", task_message="重构", commands=("tsc --noEmit",)),
        Pgo(session=ODD, wait_seconds=0, environ={ODD: ODD}),
        ListErrors(session="one", show="all", offset=3),
        ReviewWork(session="one", files=(ODD,), scan_git_diff=False),
        Watch(session="one", baseline=True),
        Hook(session="one", event="stop", can_refuse=False),
    ],
    ids=lambda request: request.op,
)
def test_a_request_arrives_as_it_was_sent(sent):
    assert read_request(json.loads(encode(sent.as_message()))) == sent


def test_the_daemon_reads_every_key_that_a_hook_writes():
    assert HookEvent.__annotations__.keys() <= Hook(session="one", event="stop").as_message().keys()
