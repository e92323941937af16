"""The tape in eager code: TensorFlow's tape does the walk, over entries that we record again.

Of two entries for one tensor the later counts. On TensorFlow's fast path the op callback runs
after its own entry is made, so ours is recorded at once. On the slow path, and for a
tf.function, ours has to wait until the tape is used.
"""

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from gradients import _tf, dispatch, eager_functions, registry
from gradients._tf import Tensor

Record = tuple[str, Sequence[Tensor], Sequence[Tensor], Callable[..., Any]]


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.recorders: list[EagerRecorder] = []
        self.differentiating = False
        self.in_function = False
        self.bridged: _tf.Graph | None = None
        self.bridge = contextlib.ExitStack()


_thread = _ThreadState()


class EagerRecorder:
    def __init__(self, persistent: bool, watch_accessed_variables: bool) -> None:
        self._tape = tf.GradientTape(persistent, watch_accessed_variables)
        self._persistent = persistent
        self.waiting: list[Record] = []
        self.calls: dict[str, eager_functions.RecordedCall] = {}

    @property
    def recording(self) -> bool:
        return _tf.is_recording(self._tape)

    def start(self) -> None:
        _tf.start_recording(self._tape)
        _hooks.add(self)

    def stop(self) -> None:
        _hooks.remove(self)
        _tf.stop_recording(self._tape)

    def watch(self, value: Any) -> None:
        self._record_waiting()  # what ran before the watch must not see it
        self._tape.watch(value)

    def watched_variables(self) -> tuple[Any, ...]:
        return tuple(self._tape.watched_variables())

    def gradient(self, target: Any, sources: Any, seeds: Any, unconnected: Any) -> Any:
        with self._backward_pass():
            return self._tape.gradient(target, sources, seeds, unconnected)

    def jacobian(self, target: Tensor, sources: Any, unconnected: Any, **loop: Any) -> Any:
        with self._backward_pass():
            return self._tape.jacobian(target, sources, unconnected, **loop)

    def batch_jacobian(self, target: Tensor, source: Tensor, unconnected: Any, **loop: Any) -> Any:
        with self._backward_pass():
            return self._tape.batch_jacobian(target, source, unconnected, **loop)

    @contextlib.contextmanager
    def _backward_pass(self) -> Iterator[None]:
        if self.recording and not self._persistent:
            self.stop()
        self._record_waiting()
        for call in self.calls.values():
            if complaint := call.missed_rules():
                warnings.warn(complaint, RuntimeWarning, stacklevel=5)
        outer, _thread.differentiating = _thread.differentiating, True
        try:
            yield
        finally:
            _thread.differentiating = outer

    def _record_waiting(self) -> None:
        waiting, self.waiting = self.waiting, []
        native = _tf.native_tape(self._tape)
        if not waiting or native is None:
            return

        def record_all() -> None:
            _tf.push_tape(native)
            for record in waiting:
                _tf.record_operation(*record)
            _tf.pop_tape(native)

        if _tf.any_tape_is_active():
            # An entry goes to every tape of its thread, and a new thread has none.
            worker = threading.Thread(target=record_all)
            worker.start()
            worker.join()
        else:
            record_all()


def _entry(op_type: str, inputs: Any, attrs: Any, outputs: Any) -> Record:
    inputs, outputs = list(inputs), list(outputs)
    unwatched = [i for i, t in enumerate(inputs) if not _tf.should_record([t])]
    scopes = registry.current_scopes()

    def backward(*grads: Any) -> list[Any]:
        op = _tf.EagerOp(attrs, inputs, outputs, op_type, unwatched)
        if _thread.differentiating:
            return dispatch.differentiate(op, grads, scopes)
        # A stock tape that was open beside ours received this entry too.
        return dispatch.run(registry.tensorflow_entry(op_type), op, grads)

    return op_type, outputs, inputs, backward


def _after_fast_op(
    op_type: str, inputs: Any, attrs: Any, outputs: Any, op_name: Any = None, graph: Any = None
) -> None:
    if graph is None and outputs and _tf.should_record(inputs):
        for variable, value in _tf.variables_read_in_passing(inputs):
            read = _entry("ReadVariableOp", [variable.handle], ("dtype", value.dtype), [value])
            _tf.record_operation(*read)
        record = _entry(op_type, inputs, attrs, outputs)
        _tf.record_operation(*record)
        if op_type == "Identity" and _ends_a_wrapper_that_hides_a_rule():
            _record_later(record)
    elif graph is not None and op_type == "Placeholder" and not _thread.in_function:
        # The first sign that TensorFlow is about to differentiate a function.
        forward = _tf.graph_of_compiled_gradient()
        if forward is not None and forward is not _thread.bridged:
            _thread.bridged = forward
            _thread.bridge.enter_context(eager_functions.bridging_gaps(forward))


def _end_bridging() -> None:
    _thread.bridged = None
    _thread.bridge.close()


def _ends_a_wrapper_that_hides_a_rule() -> bool:
    """A custom gradient is recorded on an Identity, and so gives way to a later entry for it."""
    is_possible = any(map(registry.is_users, _tf.WRAPPED_OPS.values()))
    return is_possible and registry.is_users(_tf.op_being_wrapped())


def _record_later(record: Record) -> None:
    for recorder in _thread.recorders:
        recorder.waiting.append(record)


def _run_slow_op(op_type: Any, num_outputs: int, inputs: Any, attrs: Any, **rest: Any) -> Any:
    name = tf.compat.as_str(op_type)
    if name.startswith("__forward_") and not _thread.in_function:
        _end_bridging()
        call = eager_functions.RecordedCall()
        for recorder in _thread.recorders:
            recorder.calls.setdefault(name, call)
        if call.needs_registry:
            return _run_function(call, inputs)
    outputs = _hooks.plain_executor(op_type, num_outputs, inputs, attrs, **rest)
    if outputs and _tf.should_record(inputs):
        _record_later(_entry(name, inputs, attrs or (), outputs))
    return outputs


def _run_function(call: eager_functions.RecordedCall, inputs: Any) -> list[Tensor]:
    _thread.in_function = True
    try:
        with _tf.recording_resumed():
            results = call.run_through_registry(inputs)
    finally:
        _thread.in_function = False
    # TensorFlow now records its own gradient for these aliases. Stock tapes keep that one.
    aliases = [tf.identity(result) for result in results]
    for alias, result in zip(aliases[: call.own_outputs], results, strict=False):
        _record_later(("Identity", [alias], [result], lambda grad: [grad]))
    return aliases


class _Hooks:
    """Keeps the op callbacks in place for as long as one of our eager tapes records."""

    plain_executor: Callable[..., Any]

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._threads = 0

    def add(self, recorder: EagerRecorder) -> None:
        if not _thread.recorders:
            _tf.add_op_callback(_after_fast_op)
            with self._lock:
                # TensorFlow's API would empty the slot when the first of two threads is done.
                if self._threads == 0:
                    self.plain_executor = _tf.set_executor(self._execute)
                self._threads += 1
        _thread.recorders.append(recorder)

    def remove(self, recorder: EagerRecorder) -> None:
        if recorder not in _thread.recorders:
            raise RuntimeError("A tape must stop recording on the thread where it started.")
        _thread.recorders.remove(recorder)
        if not _thread.recorders:
            _end_bridging()
            _tf.remove_op_callback(_after_fast_op)
            with self._lock:
                self._threads -= 1
                if self._threads == 0:
                    _tf.set_executor(self.plain_executor)

    def _execute(
        self, op_name: Any, num_outputs: int, inputs: Any, attrs: Any, ctx: Any, name: Any = None
    ) -> Any:
        run = _run_slow_op if _thread.recorders else self.plain_executor
        return run(op_name, num_outputs, inputs, attrs, ctx=ctx, name=name)


_hooks = _Hooks()
