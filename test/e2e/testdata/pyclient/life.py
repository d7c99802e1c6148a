"""Takes one connector from validation to deletion with kafka-connect-py.

Usage: life.py URL CONFIG_JSON. The config has a name, and its topic has one record.
"""

import json
import sys
import time
from collections.abc import Callable
from urllib.request import urlopen

from kafka_connect import KafkaConnect  # type: ignore[import-untyped]

PLUGIN = "io.weaviate.connector.WeaviateSinkConnector"
PATIENCE_SECONDS = 60


def expect(got: object, want: object) -> None:
    if got != want:
        raise AssertionError(f"want {want!r}, got {got!r}")


def eventually(get: Callable[[], object], want: object) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (got := get()) != want and time.monotonic() < deadline:
        time.sleep(0.05)
    expect(got, want)


def refusal(call: Callable[[], object]) -> int:
    """Returns the error_code of the answer to a call that must fail."""
    try:
        call()
    except OSError as error:  # the base of the errors of requests
        return int(vars(error)["response"].json()["error_code"])
    raise AssertionError("the call succeeded")


def main(url: str, config: dict[str, str]) -> None:
    client, name, topic = KafkaConnect(url), config["name"], config["topics"]

    def states() -> list[str]:
        status = client.get_connector_status(name)
        return [unit["state"] for unit in [status["connector"], *status["tasks"]]]

    def offsets() -> list[int]:  # the client has no call for these
        with urlopen(f"{url}/connectors/{name}/offsets") as answer:
            return [o["offset"]["kafka_offset"] for o in json.load(answer)["offsets"]]

    def error_count(changes: dict[str, str]) -> object:
        return client.validate_connector_config(PLUGIN, config | changes)["error_count"]

    expect(set(client.get_cluster_info()), {"version", "commit", "kafka_cluster_id"})
    expect(PLUGIN in [p["class"] for p in client.list_connector_plugins()], True)
    expect(error_count({}), 0)
    expect(error_count({"batch.size": "many"}), 1)

    creation = {"name": name, "config": config}
    expect(client.create_connector(creation)["config"], config)
    expect(refusal(lambda: client.create_connector(creation)), 409)
    expect(client.list_connectors(), [name])
    eventually(states, ["RUNNING", "RUNNING"])
    eventually(offsets, [1])
    eventually(lambda: client.list_connector_topics(name), {name: {"topics": [topic]}})

    changed = config | {"tasks.max": "2"}
    expect(refusal(lambda: client.update_connector(name, config | {"topics": ""})), 400)
    client.update_connector(name, changed)
    expect(client.get_connector_config(name), changed)
    expect(client.get_connector(name)["type"], "sink")
    expect([task["id"]["task"] for task in client.list_connector_tasks(name)], [0, 1])
    eventually(states, ["RUNNING"] * 3)

    client.pause_all_connectors(state="running")
    eventually(states, ["PAUSED"] * 3)
    expect(list(client.list_connectors(expand="info", state="paused")), [name])
    client.resume_connector(name)
    eventually(states, ["RUNNING"] * 3)

    expect(client.restart_connector(name), None)
    restarting = client.restart_connector(name, include_tasks=True)
    expect([task["state"] for task in restarting["tasks"]], ["RESTARTING"] * 2)
    client.restart_connector_task(name, 1)
    eventually(lambda: client.get_connector_task_status(name, 1)["state"], "RUNNING")

    client.stop_connector(name)
    eventually(states, ["STOPPED"])
    client.reset_connector_topics(name)
    expect(client.list_connector_topics(name), {name: {"topics": []}})

    client.delete_connector(name)
    expect(client.list_connectors(), [])
    expect(refusal(lambda: client.get_connector_status(name)), 404)


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
