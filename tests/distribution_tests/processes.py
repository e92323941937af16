"""Starts the workers of a cluster on loopback, each in a folder of its own, as on its own host."""

import contextlib
import json
import socket
import subprocess

TIME_LIMIT = 240


def configs(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]}
    tasks = [{"type": "worker", "index": index} for index in range(count)]
    return [json.dumps({"cluster": cluster, "task": task}) for task in tasks]


@contextlib.contextmanager
def workers(folder, command_of, environment):
    """Yields two processes. Worker 0 runs in `folder/0`, and its output goes to `folder/0.log`."""
    with contextlib.ExitStack() as stack:
        processes = []
        for index, config in enumerate(configs(2)):
            (folder / str(index)).mkdir(exist_ok=True)
            process = subprocess.Popen(
                command_of(index),
                cwd=folder / str(index),
                env={**environment, "TF_CONFIG": config, "no_proxy": "127.0.0.1"},
                stdin=subprocess.PIPE,
                stdout=stack.enter_context((folder / f"{index}.log").open("w")),
                stderr=subprocess.STDOUT,
            )
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        yield processes


def logs(folder):
    return "\n".join(path.read_text("utf-8", "replace") for path in sorted(folder.glob("*.log")))
