"""Puts the registry in charge of traced ops, and of the loops, branches and calls among them.

Each op gets a rule of its own for the length of one backward pass. TensorFlow's other
mechanism, `gradient_override_map`, silently misses bodies and functions traced earlier.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from gradients import _tf, dispatch, registry
from gradients._tf import Graph, Op, Tensor
from gradients.registry import Entry, Rule

_serials = itertools.count()


@contextlib.contextmanager
def governed(ops: Iterable[Op], rule: Rule | None = None) -> Iterator[None]:
    previous = [(op, _tf.swap_rule(op, rule or differentiate)) for op in ops]
    try:
        yield
    finally:
        for op, old_rule in previous:
            _tf.swap_rule(op, old_rule)


def differentiate(op: Op, *grads: Any) -> Any:
    if _tf.has_custom_gradient(op):
        return _custom(op, grads)
    if through := CONTAINERS.get(op.type):
        with registry.inheriting(registry.scopes_of(op)):
            return through(op, grads)
    return dispatch.differentiate(op, grads, registry.scopes_of(op))


def _loop(op: Op, grads: Sequence[Any]) -> Any:
    return _through_bodies(op, grads, _tf.loop_graphs(op))


def _branches(op: Op, grads: Sequence[Any]) -> Any:
    return _through_bodies(op, grads, _tf.branch_graphs(op))


def _through_bodies(op: Op, grads: Sequence[Any], bodies: list[Graph]) -> Any:
    """TensorFlow builds the backward loop or branch; the ops inside it use the registry."""
    for body in bodies:
        _rename(body)
    with governed([inner for body in bodies for inner in body.get_operations()]):
        return registry.tensorflow_entry(op.type).rule(op, *grads)


def _call(op: Op, grads: Sequence[Any]) -> Any:
    """Differentiate a private copy: the callee, and its cached gradient, are shared."""
    callee = _tf.copy_of_callee(op)
    for outer, inner in zip(op.inputs, callee.inputs, strict=True):
        _tf.copy_handle_data(outer, inner)
    _rename(callee)
    attributes = _tf.callee_attributes(op)
    if "_XlaMustCompile" in attributes and attributes["_XlaMustCompile"].b:
        _tf.enter_xla_context(callee)
    with governed(callee.get_operations()):
        return _tf.call_rule(callee, attributes)(op, *grads)


def _rename(body: Graph) -> None:
    # A rewritten body is registered by name, and must not collide with TensorFlow's rewrite.
    body.name = f"{body.name}_rules{next(_serials)}"


CONTAINERS: dict[str, Callable[[Op, Sequence[Any]], Any]] = {
    "While": _loop,
    "StatelessWhile": _loop,
    "If": _branches,
    "StatelessIf": _branches,
    "Case": _branches,
    "StatelessCase": _branches,
    "PartitionedCall": _call,
    "StatefulPartitionedCall": _call,
}


def _custom(op: Op, grads: Sequence[Any]) -> Any:
    """Run a tf.custom_gradient, whose closure may hold tensors of the graph that was copied."""
    rule = _tf.custom_gradient(op) or registry.not_differentiable
    backward = _tf.current_graph()
    if backward is op.graph:
        return dispatch.run(Entry(rule, "tensorflow"), op, grads)
    capture = backward.capture
    reachable = {*_with_outer_graphs(backward), *_with_outer_graphs(op.graph)}

    def capture_counterpart(tensor: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if tf.is_symbolic_tensor(tensor) and tensor.graph not in reachable:
            tensor = _counterpart(tensor, op.graph)
        return capture(tensor, *args, **kwargs)

    backward.capture = capture_counterpart
    try:
        return dispatch.run(Entry(rule, "tensorflow"), op, grads)
    finally:
        del backward.capture


def _with_outer_graphs(graph: Graph) -> Iterator[Graph]:
    while graph is not None:
        yield graph
        graph = getattr(graph, "outer_graph", None)


def _counterpart(tensor: Tensor, copy: Graph) -> Tensor:
    for index, argument in enumerate(tensor.graph.inputs):
        if argument is tensor:
            return copy.inputs[index]
    return copy.get_tensor_by_name(tensor.name)
