"""Finds a batch's trace and plan, and keeps a bounded number of them."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

import tensorflow as tf

from gradients import _tf, registry
from keras_compat._training.compiling.executables import GraphExecutable
from keras_compat._training.compiling.plan import Plan, Policy
from keras_compat._training.compiling.traced_step import TracedStep

_MOST_PLANS = 1024


class Plans:
    """`function` is asked just as Keras would call it, so it traces when Keras's would."""

    def __init__(self, function: Any, arguments: Callable[[Any], Any], policy: Policy) -> None:
        self._function, self._arguments, self._policy = function, arguments, policy
        self._traces: dict[_tf.Graph, tuple[TracedStep, GraphExecutable]] = {}
        self._plans: dict[Hashable, Plan] = {}
        self._lock = threading.Lock()

    def find(self, batch: Any) -> Plan | None:
        """None unless the batch is of dense tensors, or of their specs."""
        leaves = [leaf for leaf in tf.nest.flatten(batch) if leaf is not None]
        if not leaves or not all(isinstance(x, tf.Tensor | tf.TensorSpec) for x in leaves):
            return None
        # The text tells a list from a tuple, and shows where a None stands, as a trace does.
        layout = repr(tf.nest.map_structure(lambda x: x is not None, batch))
        key = (layout, *((tuple(x.shape), x.dtype) for x in leaves), registry.rules_key())
        return self._plans.get(key) or self._add(key, batch)

    def _add(self, key: Hashable, batch: Any) -> Plan:
        spec = tf.nest.map_structure(_spec_of, batch)
        function = self._function.get_concrete_function(self._arguments(spec))
        with self._lock:
            if function.graph not in self._traces:
                step = TracedStep(function, self._arguments)
                graph = GraphExecutable(step, step.spec_like(spec), self._policy.is_inference)
                self._traces[function.graph] = step, graph
            if len(self._plans) >= _MOST_PLANS:
                self._plans = {k: plan for k, plan in self._plans.items() if plan.is_worth_keeping}
            plan = Plan(*self._traces[function.graph], spec, self._policy)
            return self._plans.setdefault(key, plan)


def _spec_of(leaf: Any) -> tf.TensorSpec | None:
    return None if leaf is None else tf.TensorSpec(leaf.shape, leaf.dtype)
