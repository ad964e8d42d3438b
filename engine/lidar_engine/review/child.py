"""The reviewer's process: one request a line on stdin, one review a line on stdout."""

import json
import sys
from dataclasses import astuple

from lidar_engine.core.errors import UserError
from lidar_engine.git.history import CommitRange
from lidar_engine.review import scanner
from lidar_engine.review.judge import judge
from lidar_engine.review.request import from_message


def serve(root: str) -> None:
    scanner.problem()  # now, so that a reviewer that was warmed answers at once
    for line in sys.stdin.buffer:
        message = json.loads(line)
        committed = [CommitRange(tuple(starts), end) for starts, end in message["committed"]]
        try:
            review = judge(root, from_message(message["request"]), committed)
            findings = [astuple(finding) for finding in review.findings]
            reply = {"ok": review.ok, "findings": findings, "skipped": review.skipped}
        except UserError as error:
            reply = {"refused": str(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
