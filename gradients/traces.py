"""Keys the traces of a tf.function by the rules in force, once it has depended on them."""

from typing import Any

from gradients import _tf, registry


def depend_on_rules() -> None:
    """Make the tf.functions being traced on this thread trace again under other rules.

    Only these functions' own caches change, so functions that never meet the registry
    keep their traces.
    """
    for cache in _tf.caches_being_traced():
        cache.__class__ = _KeyedByRules


class _KeyedByRules(_tf.FunctionCache):  # type: ignore[misc]
    __slots__ = ()

    def lookup(self, function_type: Any, context: Any) -> Any:
        if _tf.current_graph().building_function:
            depend_on_rules()  # a function that calls this one depends on the rules too
        return super().lookup(function_type, _keyed(context))

    def add(self, function: Any, context: Any) -> None:
        super().add(function, _keyed(context))

    def generalize(self, context: Any, function_type: Any) -> Any:
        return super().generalize(_keyed(context), function_type)


def _keyed(context: Any) -> Any:
    key = registry.rules_key()
    return context if key is None else context._replace(scope_type=(context.scope_type, key))
