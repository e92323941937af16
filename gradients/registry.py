"""The table from op name to rule, and the scopes that override it."""

import contextlib
import difflib
import itertools
import threading
import uuid
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias, TypeVar

import tensorflow as tf

from gradients import _tf
from gradients._tf import Op

Rule: TypeAlias = Callable[..., Any]
Source: TypeAlias = Literal["ours", "user", "tensorflow", "none"]
AnyRule = TypeVar("AnyRule", bound=Rule)

SCOPES_ATTR = "_gradient_rule_scopes"


class MissingRuleError(LookupError):
    """An op on the backward path has no rule anywhere."""

    ag_pass_through = True  # or autograph would replace it with an error of its own

    @classmethod
    def for_op(cls, op_type: str) -> "MissingRuleError":
        return cls(
            f"The op {op_type} has no gradient rule, here or in TensorFlow. Register one:\n\n"
            f'    @gradients.register("{op_type}")\n'
            "    def rule(op, grad):\n"
            "        return [...]  # one gradient, or None, for each of op.inputs\n\n"
            f'In C#: Gradients.Register("{op_type}", (op, grads) => [...]). '
            "To treat the op's result as a constant, pass it through stop_gradient."
        )


@dataclass(frozen=True)
class Entry:
    rule: Rule
    source: Source
    handles_complex: bool = True


def not_differentiable(op: Op, *grads: Any) -> list[None]:
    return [None] * len(op.inputs)


def missing(op: Op, *grads: Any) -> list[None]:
    raise MissingRuleError.for_op(op.type)


class Scope:
    """One override. Of two scopes that name an op, the younger wins."""

    _serials = itertools.count()
    by_tag: ClassVar["weakref.WeakValueDictionary[str, Scope]"] = weakref.WeakValueDictionary()

    def __init__(self, rules: Mapping[str, Rule]) -> None:
        if not isinstance(rules, Mapping):
            raise TypeError(f"Expected a dict from op name to rule. Received: {rules!r}")
        for op_type, rule in rules.items():
            _require_op(op_type)
            _require_callable(op_type, rule)
        self.rules = dict(rules)
        self.serial = next(Scope._serials)
        # Tags end up in exported graphs, so they must mean nothing to another process.
        self.tag = uuid.uuid4().hex
        Scope.by_tag[self.tag] = self


_table: dict[str, Entry] = {}
_registered: dict[str, Rule] = {}  # the users' part of it, which each traced call consults
_table_lock = threading.Lock()
_scopes: ContextVar[tuple[Scope, ...]] = ContextVar("gradient_scopes", default=())
_scopes_of_graph: "weakref.WeakKeyDictionary[Any, set[Scope]]" = weakref.WeakKeyDictionary()

current_scopes = _scopes.get


def add_built_in(op_type: str, entry: Entry) -> None:
    if op_type in _table:
        raise ValueError(f"Two built-in rules for {op_type}")
    _table[op_type] = entry


def register(op_type: str, *, replace: bool = False) -> Callable[[AnyRule], AnyRule]:
    """Decorate `rule(op, *grads)` to make it the rule for an op, on every thread, for good."""
    _require_op(op_type)

    def add(rule: AnyRule) -> AnyRule:
        _require_callable(op_type, rule)
        with _table_lock:
            if not replace and op_type in registered_ops():
                raise ValueError(
                    f"{op_type} already has a gradient rule, {rule_name(_table[op_type].rule)}. "
                    "Pass replace=True to replace it for good, or override it for a while with "
                    f'gradients.override({{"{op_type}": rule}}).'
                )
            _table[op_type] = Entry(rule, "user")
            _registered[op_type] = rule
        return rule

    return add


def registered_ops() -> frozenset[str]:
    """The ops that have a rule in the table, without those marked as not differentiable."""
    return frozenset(name for name, entry in list(_table.items()) if entry.source != "none")


def lookup(op_type: str) -> Rule:
    """The rule in force for an op: overridden, registered, built in, or else TensorFlow's."""
    _require_op(op_type)
    rule = resolve(op_type).rule
    if rule is missing:
        raise MissingRuleError.for_op(op_type)
    return rule


@contextlib.contextmanager
def override(rules: Mapping[str, Rule]) -> Iterator[None]:
    """Use these rules for the ops that run, or are differentiated, inside the block.

    It holds for this thread or asyncio task alone, and it nests.
    """
    with activate(Scope(rules)):
        yield


@contextlib.contextmanager
def activate(scope: Scope) -> Iterator[None]:
    graph = None if tf.executing_eagerly() else _tf.current_graph()
    first = graph.num_operations() if graph else 0
    try:
        with inheriting([scope]):
            yield
    finally:
        if graph:
            # An attribute, unlike a Python reference, survives the copying of a function.
            _scopes_of_graph.setdefault(graph, set()).add(scope)
            for op in graph.get_operations()[first:]:
                tags = _tf.string_list_attr(op, SCOPES_ATTR)
                _tf.set_string_list_attr(op, SCOPES_ATTR, [*tags, scope.tag])


@contextlib.contextmanager
def inheriting(scopes: Iterable[Scope]) -> Iterator[None]:
    """Put scopes in force without marking the ops that are made meanwhile."""
    token = _scopes.set((*_scopes.get(), *scopes))
    try:
        yield
    finally:
        _scopes.reset(token)


def scopes_of(op: Op) -> tuple[Scope, ...]:
    """The scopes that were opened, while tracing, around this op."""
    if not Scope.by_tag:
        return ()
    found = (Scope.by_tag.get(tag) for tag in _tf.string_list_attr(op, SCOPES_ATTR))
    return tuple(scope for scope in found if scope)


def resolve(op_type: str, recorded_in: tuple[Scope, ...] = ()) -> Entry:
    if scopes := [s for s in (*recorded_in, *_scopes.get()) if op_type in s.rules]:
        return Entry(max(scopes, key=lambda scope: scope.serial).rules[op_type], "user")
    return _table.get(op_type) or tensorflow_entry(op_type)


def is_users(op_type: str | None, recorded_in: tuple[Scope, ...] = ()) -> bool:
    return op_type is not None and resolve(op_type, recorded_in).source == "user"


def tensorflow_entry(op_type: str) -> Entry:
    try:
        rule = _tf.tensorflow_rule(op_type)
    except LookupError:
        return Entry(missing, "none")
    return Entry(rule, "tensorflow") if rule else Entry(not_differentiable, "none")


def user_rules() -> dict[str, Rule]:
    """The rules in force that a user registered or put in an override."""
    rules = dict(_registered)
    for scope in sorted(_scopes.get(), key=lambda scope: scope.serial):
        rules.update(scope.rules)
    return rules


def rules_key() -> Hashable:
    """Equal for two moments exactly when the same rules are in force."""
    if not _registered and not _scopes.get():
        return None
    return frozenset((name, _Identity(rule)) for name, rule in user_rules().items()) or None


class _Identity:
    """Compares a rule by identity, since a callable need not be hashable."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule

    def __hash__(self) -> int:
        return id(self.rule)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.rule is self.rule


def rule_name(rule: Rule) -> str:
    return getattr(rule, "__name__", None) or repr(rule)


def _require_op(op_type: str) -> None:
    if not isinstance(op_type, str):
        raise TypeError(f'Expected the name of an op, such as "Relu". Received: {op_type!r}')
    if not _tf.op_exists(op_type):
        names = {name.lower(): name for name in dir(tf.raw_ops)}
        close = [names[name] for name in difflib.get_close_matches(op_type.lower(), names)]
        hint = f" Did you mean {' or '.join(close)}?" if close else ""
        raise ValueError(f"TensorFlow has no op named {op_type!r}.{hint}")


def _require_callable(op_type: str, rule: object) -> None:
    if not callable(rule):
        raise TypeError(
            f"The rule for {op_type} must be a function of (op, *grads). Received: {rule!r}"
        )
