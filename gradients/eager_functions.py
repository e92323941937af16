"""A tf.function called under an eager tape, whose ops no op callback sees.

TensorFlow's compiled gradient serves while it equals ours. Otherwise the call goes through a
wrapper, whose one op is differentiated like any nested function.
"""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from gradients import _tf, graphs, registry
from gradients._tf import Tensor

# TensorFlow's rule for these fails finite differences.
_WRONG_IN_TENSORFLOW = frozenset({"BlockLSTMV2"})


@dataclass
class _Function:
    op_types: frozenset[str]
    has_own_overrides: bool
    wrappers: dict[Any, Any] = field(default_factory=dict)


_known: "weakref.WeakKeyDictionary[Any, _Function]" = weakref.WeakKeyDictionary()


class RecordedCall:
    """The call that TensorFlow is about to run and record on this thread."""

    def __init__(self) -> None:
        self._forward, self.own_outputs = _tf.function_being_recorded()
        if self._forward.graph not in _known:
            nodes = list(_tf.node_defs(self._forward))
            _known[self._forward.graph] = _Function(
                frozenset(node.op for node in nodes),
                any(registry.SCOPES_ATTR in node.attr for node in nodes),
            )
        self._function = _known[self._forward.graph]
        self._rules = self._user_rules()

    @property
    def needs_registry(self) -> bool:
        function = self._function
        return bool(
            self._rules or function.has_own_overrides or function.op_types & _WRONG_IN_TENSORFLOW
        )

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
