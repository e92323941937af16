"""Puts the registry in charge of traced ops, and of the loops, branches and calls among them.

Each op gets a rule of its own for the length of one backward pass. TensorFlow's other
mechanism, `gradient_override_map`, silently misses bodies and functions traced earlier.
"""

import contextlib
import itertools
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from gradients import _tf, dispatch, registry
from gradients._tf import Graph, Op, Tensor
from gradients.registry import Entry, Rule

_serials = itertools.count()


@contextlib.contextmanager
def governed(ops: Iterable[Op], rule: Rule) -> Iterator[None]:
    previous = [(op, len(op.outputs), _tf.swap_rule(op, rule)) for op in ops]
    try:
        yield
    finally:
        for op, output_count, old_rule in previous:
            # A call that we gave more outputs no longer fits its function's own gradient.
            outgrown = op.type in _CALLS and len(op.outputs) != output_count
            _tf.swap_rule(op, _with_tensorflows_rules if outgrown else old_rule)


class _Passes:
    """The backward passes under way on one graph, and the rule of each thread's innermost."""

    def __init__(self) -> None:
        self.rules: dict[int, list[Rule]] = {}
        self.undo = contextlib.ExitStack()

    def rule(self, op: Op, *grads: Any) -> Any:
        return self.rules[threading.get_ident()][-1](op, *grads)


_passes: dict[Graph, _Passes] = {}


@contextlib.contextmanager
def in_charge_of(graph: Graph, rule: Rule) -> Iterator[None]:
    """A strategy's replicas trace into one graph, and may take turns in the middle of a pass."""
    passes = _passes.setdefault(graph, _Passes())
    own = passes.rules.setdefault(threading.get_ident(), [])
    own.append(rule)
    try:
        passes.undo.enter_context(governed(graph.get_operations(), passes.rule))
        yield
    finally:
        own.pop()
        if not any(passes.rules.values()):
            _passes.pop(graph).undo.close()


def differentiate(op: Op, *grads: Any) -> Any:
    if _tf.has_custom_gradient(op):
        if registry.is_users(_tf.op_wrapped_by(op), registry.scopes_of(op)):
            return [grads[0], *[None] * (len(grads) - 1)]  # on to the ops inside the wrapper
        return _custom(op, grads)
    if through := CONTAINERS.get(op.type):
        with registry.inheriting(registry.scopes_of(op)):
            return through(op, grads, differentiate)
    return dispatch.differentiate(op, grads, registry.scopes_of(op))


def _with_tensorflows_rules(op: Op, *grads: Any) -> Any:
    if _tf.has_custom_gradient(op):
        return _custom(op, grads)
    if through := CONTAINERS.get(op.type):
        return through(op, grads, _with_tensorflows_rules)
    return registry.tensorflow_entry(op.type).rule(op, *grads)


def failing_late(op: Op, *grads: Any) -> Any:
    """TensorFlow's rule. Where it has none, the error waits until somebody runs the result."""
    if _tf.has_custom_gradient(op):
        return _custom(op, grads)
    if through := CONTAINERS.get(op.type):
        return through(op, grads, failing_late)
    try:
        return registry.tensorflow_entry(op.type).rule(op, *grads)
    except (registry.MissingRuleError, NotImplementedError):
        message = f"TensorFlow has no gradient for this {op.type}. Use gradients.GradientTape."
        failure = tf.debugging.check_numerics(math.nan, message)
        return [
            tf.zeros_like(x) + tf.cast(failure, x.dtype)
            if x.dtype.is_floating or x.dtype.is_complex
            else None
            for x in op.inputs
        ]


def _through_bodies(op: Op, grads: Sequence[Any], rule: Rule) -> Any:
    """TensorFlow builds the backward loop or branch; the ops inside it use `rule`."""
    bodies = _tf.loop_graphs(op) if op.type in _LOOPS else _tf.branch_graphs(op)
    for body in bodies:
        _rename(body)
        _restore_handle_data(body)
    with governed([inner for body in bodies for inner in body.get_operations()], rule):
        return registry.tensorflow_entry(op.type).rule(op, *grads)


def _through_callee(op: Op, grads: Sequence[Any], rule: Rule) -> Any:
    """Differentiate a private copy: the callee, and its cached gradient, are shared."""
    callee = _tf.copy_of_callee(op)
    for outer, inner in zip(op.inputs, callee.inputs, strict=True):
        _tf.copy_handle_data(outer, inner)
    _rename(callee)
    _restore_handle_data(callee)
    attributes = _tf.callee_attributes(op)
    if "_XlaMustCompile" in attributes and attributes["_XlaMustCompile"].b:
        _tf.enter_xla_context(callee)
    with governed(callee.get_operations(), rule):
        return _tf.call_rule(callee, attributes)(op, *grads)


def _restore_handle_data(body: Graph) -> None:
    """In a copy, a variable that has passed through a loop has lost its shape and dtype."""
    for op in body.get_operations():
        if op.type in _LOOPS or op.type == "Identity":
            for entering, leaving in zip(op.inputs, op.outputs, strict=True):
                if entering.dtype == tf.resource:
                    _tf.copy_handle_data(entering, leaving)


def _rename(body: Graph) -> None:
    # A rewritten body is registered by name, and must not collide with TensorFlow's rewrite.
    body.name = f"{body.name}_rules{next(_serials)}"


_LOOPS = ("While", "StatelessWhile")
_BRANCHES = ("If", "StatelessIf", "Case", "StatelessCase")
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
CONTAINERS: dict[str, Callable[[Op, Sequence[Any], Rule], Any]] = {
    **dict.fromkeys(_LOOPS + _BRANCHES, _through_bodies),
    **dict.fromkeys(_CALLS, _through_callee),
}


def _custom(op: Op, grads: Sequence[Any]) -> list[Any]:
    """As on TensorFlow's tape, what it returns for a constant argument need not be a gradient."""
    unread = getattr(op, "skip_input_indices", None) or ()
    results = zip(op.inputs, _run_custom(op, grads), strict=True)
    return [None if i in unread else _as_gradient(*pair) for i, pair in enumerate(results)]


def _as_gradient(given: Tensor, result: Any) -> Any:
    if result is None or tf.is_tensor(result):
        return result
    return tf.broadcast_to(tf.cast(result, given.dtype), tf.shape(given))


def _run_custom(op: Op, grads: Sequence[Any]) -> list[Any]:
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
