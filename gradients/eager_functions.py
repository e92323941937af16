"""A tf.function called under an eager tape, whose ops no op callback sees.

TensorFlow's compiled gradient serves while it equals ours. Otherwise the call goes through a
wrapper, whose one op is differentiated like any nested function.
"""

import contextlib
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from gradients import _tf, graphs, registry
from gradients._tf import Tensor

# TensorFlow's rule for these fails finite differences, or refuses some shapes.
_WRONG_IN_TENSORFLOW = frozenset(
    {"BlockLSTMV2", "ImageProjectiveTransformV3", "IRFFT", "IRFFT2D", "Qr", "RFFT", "RFFT2D", "Svd"}
)


def _beyond_tensorflow(op_type: str) -> bool:
    return op_type in _WRONG_IN_TENSORFLOW or (
        registry.tensorflow_entry(op_type).source == "none" != registry.resolve(op_type).source
    )


def bridging_gaps(graph: _tf.Graph) -> contextlib.AbstractContextManager[None]:
    """TensorFlow builds its own backward pass before the call, and must not give up at an op."""
    ops = graph.get_operations()
    op_types = {op.type for op in ops} | {node.op for node in _tf.nested_node_defs(graph)}
    return graphs.governed(
        ops if any(map(_beyond_tensorflow, op_types)) else [], graphs.failing_late
    )


@dataclass
class _Function:
    op_types: frozenset[str]
    always_needs_registry: bool
    wrappers: dict[Any, Any] = field(default_factory=dict)


_known: "weakref.WeakKeyDictionary[Any, _Function]" = weakref.WeakKeyDictionary()


class RecordedCall:
    """The call that TensorFlow is about to run and record on this thread."""

    def __init__(self) -> None:
        self._forward, self.own_outputs = _tf.function_being_recorded()
        if self._forward.graph not in _known:
            nodes = list(_tf.node_defs(self._forward))
            op_types = frozenset(node.op for node in nodes)
            _known[self._forward.graph] = _Function(
                op_types,
                any(registry.SCOPES_ATTR in node.attr for node in nodes)
                or any(map(_beyond_tensorflow, op_types - registry.user_rules().keys())),
            )
        self._function = _known[self._forward.graph]
        self._rules = self._user_rules()

    @property
    def needs_registry(self) -> bool:
        return bool(self._rules) or self._function.always_needs_registry

    def run_through_registry(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        key = (self._forward.name, registry.rules_key())
        if key not in self._function.wrappers:
            self._function.wrappers[key] = _wrapper(weakref.proxy(self._forward), self.own_outputs)
        return list(self._function.wrappers[key](*inputs))

    def missed_rules(self) -> str | None:
        """A complaint if a rule for one of its ops has come into force since the call."""
        late = [op for op, rule in self._user_rules().items() if self._rules.get(op) is not rule]
        if not late:
            return None
        return (
            f"The gradient rule for {', '.join(late)} cannot apply inside the tf.function "
            f"{self._forward.graph.name}, which an eager tape recorded before the rule came into "
            "force. Call the function inside the override."
        )

    def _user_rules(self) -> dict[str, registry.Rule]:
        rules = registry.user_rules()
        return {op: rule for op, rule in rules.items() if op in self._function.op_types}


def _wrapper(forward: Any, own_outputs: int) -> Any:
    def call_with_rules(*inputs: Tensor) -> list[Tensor]:
        outputs = list(forward.call_flat(*inputs))
        _tf.swap_rule(outputs[0].op, graphs.differentiate)
        # The other outputs are values that TensorFlow saves for its own backward pass.
        return outputs[:own_outputs] + [tf.stop_gradient(t) for t in outputs[own_outputs:]]

    return tf.function(call_with_rules, autograph=False, reduce_retracing=True)
