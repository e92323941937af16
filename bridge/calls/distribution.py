"""Strategies for C#, with the checks that TensorFlow leaves out."""

import contextlib
import json
import re
import socket
import time
from collections.abc import Callable

import tensorflow as tf

from bridge import _private
from bridge.calls.runtime.errors import StateError
from bridge.calls.runtime.settings import device_name
from gradients import _tf

_EXAMPLE = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'


def mirrored(devices: list[str]) -> tf.distribute.Strategy:
    present = [it.name.rpartition("/device:")[2] for it in tf.config.list_logical_devices()]
    wanted = list(map(device_name, devices))
    if len(set(wanted)) < len(wanted) or not set(wanted) <= set(present):
        raise ValueError(f"Expected distinct devices among {present}. Received: {list(devices)}")
    return tf.distribute.MirroredStrategy(wanted or None)


def multi_worker(tf_config: str | None, seconds: float) -> tf.distribute.Strategy:
    """`tf_config` comes from .NET, whose changes to the environment Python cannot see."""
    if seconds <= 0:
        raise ValueError(f"The timeout must be positive. Received: {seconds} seconds")
    if not (tf_config or "").strip():
        alone = tf.distribute.cluster_resolver.SimpleClusterResolver(tf.train.ClusterSpec({}))
        return tf.distribute.MultiWorkerMirroredStrategy(alone)
    jobs, job, index = _parse(tf_config or "")
    if _private.devices_are_fixed():
        raise StateError(
            "Joining a cluster comes too late: TensorFlow has set up its devices. "
            "Make the strategy once, before the first tensor, layer or seed."
        )
    resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(
        tf.train.ClusterSpec(jobs), task_type=job, task_id=index, rpc_layer="grpc"
    )
    if (job, index) == ("chief" if "chief" in jobs else "worker", 0):
        # The chief ignores TensorFlow's limit. The others listen while they wait for it.
        deadline = time.monotonic() + seconds
        for address in jobs.get("worker", []):
            if address != jobs[job][index] and not _listens_by(deadline, address):
                raise TimeoutError(f"No worker started at {address} within {seconds:g} seconds.")
    _tf.limit_wait_for_cluster(jobs, seconds)
    try:
        return tf.distribute.MultiWorkerMirroredStrategy(resolver)
    except tf.errors.OpError as error:
        raise ConnectionError(
            f"{job} {index}, at {jobs[job][index]}, could not join the cluster {jobs}. Its port "
            f"must be free, and every worker must start within {seconds:g} seconds."
        ) from error


def describe(strategy: tf.distribute.Strategy) -> tuple[int, bool]:
    resolver = strategy.cluster_resolver
    is_chief = not (resolver and resolver.cluster_spec()) or strategy.extended.should_checkpoint
    return strategy.num_replicas_in_sync, is_chief


def within(strategy: tf.distribute.Strategy, build: Callable[[], None]) -> None:
    if tf.distribute.has_strategy() and tf.distribute.get_strategy() is not strategy:
        raise StateError("One strategy cannot build inside another's Build.")
    with strategy.scope():
        build()


def _listens_by(deadline: float, address: str) -> bool:
    host, _, port = address.rpartition(":")
    while time.monotonic() < deadline:
        with (
            contextlib.suppress(OSError),
            socket.create_connection((host.strip("[]"), int(port)), 2),
        ):
            return True
        time.sleep(0.1)
    return False


def _parse(text: str) -> tuple[dict[str, list[str]], str, int]:
    def refuse(cause: str) -> ValueError:
        return ValueError(f"TF_CONFIG {cause}. Received: {text[:400]}\nAn example: {_EXAMPLE}")

    try:
        config = json.loads(text)
        jobs, job, index = dict(config["cluster"]), config["task"]["type"], config["task"]["index"]
    except json.JSONDecodeError as error:
        raise refuse(f"is not JSON at character {error.pos + 1}") from None
    except (KeyError, TypeError, ValueError):
        raise refuse("needs a cluster, and a task with a type and an index") from None
    if others := jobs.keys() - {"chief", "worker"}:
        raise refuse(f"may list a chief and workers, but not {', '.join(sorted(others))}")
    if not all(isinstance(addresses, list) and addresses for addresses in jobs.values()):
        raise refuse("needs a list of addresses for each job")
    addresses = [str(address) for listed in jobs.values() for address in listed]
    if not all(re.fullmatch(r"\S+:\d{1,5}", address) for address in addresses):
        raise refuse("needs each address as host:port")
    if len(set(addresses)) < len(addresses) or len(jobs.get("chief", ())) > 1:
        raise refuse("may list an address only once, and only one chief")
    if str(index) not in map(str, range(len(jobs.get(str(job), ())))):
        raise refuse(f"names {job} {index}, which is not in its cluster")
    return jobs, job, int(index)
