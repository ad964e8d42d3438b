"""What an agent client's hooks run. Standard library only, and quick to import."""

import sys

from lidar_watcher.agents import agent_named


def run_hook(client: str, for_user: bool = False) -> int:
    """Answers the event on stdin. Never exits with 2, which clients take as an order to block the agent."""
    try:
        from lidar_watcher.agents.hooks.relay import answer

        output = answer(agent_named(client), sys.stdin.buffer.read(), for_user)
        if output:
            print(output, flush=True)
    except KeyboardInterrupt:
        return 1
    except Exception as error:
        print(f"lidar-harness: checking is off: {error}", file=sys.stderr)
        return 1
    return 0
