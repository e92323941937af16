"""Every private name of TensorFlow that this package uses. A test fails when one moves."""

import contextlib
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from types import CodeType
from typing import Any, TypeAlias

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla.tsl.protobuf.coordination_config_pb2 import CoordinatedJob
from tensorflow.core.framework.attr_value_pb2 import AttrValue
from tensorflow.core.function.polymorphism import function_cache
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import backprop, backprop_util, context, execute, record
from tensorflow.python.eager import tape as tape_stack
from tensorflow.python.eager.polymorphic_function import concrete_function, tracing_compilation
from tensorflow.python.framework import composite_tensor_gradient, op_def_registry, ops
from tensorflow.python.ops import (
    cond_v2,
    control_flow_util,
    control_flow_util_v2,
    default_gradient,
    gradients_util,
    handle_data_util,
    while_v2,
)
from tensorflow.python.ops import custom_gradient as custom_gradient_module
from tensorflow.python.ops.resource_variable_ops import ResourceVariable, get_eager_safe_handle_data
from tensorflow.python.util import _pywrap_util_port

Tensor: TypeAlias = tf.Tensor
Op: TypeAlias = tf.Operation
Graph: TypeAlias = tf.Graph
ConcreteFunction: TypeAlias = concrete_function.ConcreteFunction

EagerOp = backprop._MockOp
FunctionCache = function_cache.FunctionCache
VariableWatcher = record.VariableWatcher
any_tape_is_active = record.could_possibly_record
copy_handle_data = handle_data_util.copy_handle_data
flatten_composites = composite_tensor_gradient.get_flat_tensors_for_gradients
handle_or_self = backprop._handle_or_self
is_differentiable = backprop_util.IsTrainable
op_definition = op_def_registry.get
optimization_barrier = xla.optimization_barrier
pop_tape = tape_stack.pop_tape
push_tape = tape_stack.push_tape
record_operation = record.record_operation_backprop_only
restore_composites = composite_tensor_gradient.replace_flat_tensors_for_gradients
should_record = record.should_record_backprop
tensors_and_variables = backprop._extract_tensors_and_variables
zeros_like = default_gradient.zeros_like


# Rules


def op_exists(op_type: str) -> bool:
    return op_definition(op_type) is not None


def tensorflow_rule(op_type: str) -> Callable[..., Any] | None:
    """None if TensorFlow marks the op as not differentiable; LookupError if it has no entry."""
    rule: Callable[..., Any] | None = ops._gradient_registry.lookup(op_type)
    return rule


def has_custom_gradient(op: Op) -> bool:
    return "_gradient_op_type" in op.node_def.attr


def custom_gradient(op: Op) -> Callable[..., Any] | None:
    return tensorflow_rule(op.get_attr("_gradient_op_type").decode())


# TensorFlow wraps these ops in a tf.custom_gradient of its own, which would hide a user's rule.
WRAPPED_OPS = {"_tanh_float64": "Tanh", "swish_impl": "Sigmoid"}


def op_wrapped_by(op: Op) -> str | None:
    """For a traced custom gradient: the op inside it, if it is one of TensorFlow's wrappers."""
    backward: Any = custom_gradient(op)
    for name in ("tape_grad_fn", "grad_fn"):
        if not inspect.isfunction(backward):
            return None
        backward = inspect.getclosurevars(backward).nonlocals.get(name)
    return _wrapped_op(backward)


def op_being_wrapped() -> str | None:
    """The same, for the custom gradient that eager code is applying on this thread."""
    variables = next(_locals_of(custom_gradient_module._eager_mode_decorator.__code__), {})
    return _wrapped_op(variables.get("grad_fn"))


def _wrapped_op(backward: Any) -> str | None:
    if not (getattr(backward, "__module__", None) or "").startswith("tensorflow."):
        return None
    return next((op for name, op in WRAPPED_OPS.items() if name in backward.__qualname__), None)


def swap_rule(op: Op, rule: Callable[..., Any] | None) -> Callable[..., Any] | None:
    """Give one traced op its own rule, and return the one that it had."""
    previous: Callable[..., Any] | None = op._gradient_function
    op._gradient_function = rule
    return previous


def graph_gradients(
    graph: Graph, targets: Sequence[Tensor], sources: Sequence[Tensor], seeds: Sequence[Tensor]
) -> list[Any]:
    return list(gradients_util._GradientsHelper(targets, sources, seeds, src_graph=graph))


# Graphs


def current_graph() -> Graph:
    return ops.get_default_graph()


def outermost_function() -> Graph:
    """The graph of the first tf.function among those that this thread is tracing."""
    graph = current_graph()
    while getattr(graph, "outer_graph", None) and graph.outer_graph.building_function:
        graph = graph.outer_graph
    return graph


def in_running_order(graph: Graph) -> Iterator[Op]:
    """As they were made, except that differentiating a loop gives it operands made after it."""
    done: set[Op] = set()
    pending = graph.get_operations()[::-1]
    while pending:
        op = pending[-1]
        sources = [*(x.op for x in op.inputs), *op.control_inputs]
        if waiting := [source for source in sources if source not in done]:
            pending += waiting
        elif pending.pop() not in done:
            done.add(op)
            yield op


def copy_op(op: Op, inputs: Sequence[Tensor]) -> Op:
    """In the current graph. Its colocation is dropped, since that names ops of the other one."""
    attrs = {name: value for name, value in op.node_def.attr.items() if name != "_class"}
    name, dtypes = op.name.rpartition("/")[2], [y.dtype for y in op.outputs]
    with tf.device(op.device):
        copy = current_graph()._create_op_internal(op.type, list(inputs), dtypes, None, name, attrs)
    for old, new in zip(op.outputs, copy.outputs, strict=True):
        copy_handle_data(old, new)
    return copy


def share_functions(source: Graph, target: Graph) -> None:
    for function in source._functions.values():
        target._add_function_recursive(function)


def nested_node_defs(graph: Graph) -> Iterator[Any]:
    for function in graph._functions.values():
        yield from function.cached_definition.node_def


def under_xla() -> bool:
    return not tf.executing_eagerly() and bool(
        control_flow_util.GraphOrParentsInXlaContext(current_graph())
    )


def uses_onednn() -> bool:
    return bool(_pywrap_util_port.IsMklEnabled())


def variable_dtype(handle: Tensor) -> Any:
    return tf.as_dtype(get_eager_safe_handle_data(handle).shape_and_type[0].dtype)


def variable_shape(handle: Tensor) -> Any:
    return tf.TensorShape(get_eager_safe_handle_data(handle).shape_and_type[0].shape)


def string_list_attr(op: Op, name: str) -> list[str]:
    attrs = op.node_def.attr
    return [text.decode() for text in attrs[name].list.s] if name in attrs else []


def set_string_list_attr(op: Op, name: str, texts: Sequence[str]) -> None:
    op._set_attr(name, AttrValue(list=AttrValue.ListValue(s=[text.encode() for text in texts])))


def loop_graphs(op: Op) -> list[Graph]:
    """The condition and body of a While, cached where TensorFlow's rule will look for them."""
    op._cond_graph = while_v2._get_graph(op, "cond", "_cond_graph")
    op._body_graph = while_v2._get_graph(op, "body", "_body_graph")
    return [op._cond_graph, op._body_graph]


def branch_graphs(op: Op) -> list[Graph]:
    """The branches of an If or Case, cached where TensorFlow's rule will look for them."""
    graphs = list(cond_v2.get_func_graphs(op))
    if op.type.endswith("If"):
        op._true_graph, op._false_graph = graphs
    else:
        for index, graph in enumerate(graphs):
            setattr(op, f"_branch_graph_{index}", graph)
    return graphs


def copy_of_callee(op: Op) -> Graph:
    shapes = [None if t.dtype == tf.resource else t.shape for t in op.inputs]
    return control_flow_util_v2.get_func_graph(op, shapes, op.get_attr("f").name)


def callee_attributes(op: Op) -> dict[str, Any]:
    graph, name = op.graph, op.get_attr("f").name
    while (function := graph._get_function(name)) is None:
        graph = graph.outer_graph
    return dict(function.cached_definition.attr)


def call_rule(callee: Graph, attributes: dict[str, Any]) -> Callable[..., Any]:
    """TensorFlow's way to differentiate a call, bound to this graph of the callee."""
    function = ConcreteFunction.from_func_graph(callee, None, attributes)
    rule: Callable[..., Any] = function._get_gradient_function()
    return rule


def enter_xla_context(graph: Graph) -> None:
    from tensorflow.python.ops.control_flow_ops import XLAControlFlowContext

    graph._control_flow_context = XLAControlFlowContext()


def node_defs(function: Any) -> Iterator[Any]:
    """The nodes of a compiled function and of all that it calls."""
    pending, seen = [function], set()
    while pending:
        current = pending.pop()
        if current.name not in seen:
            seen.add(current.name)
            yield from current.cached_definition.node_def
            pending.extend(current.children)


# Eager execution


def native_tape(tape: Any) -> Any:
    return tape._tape


def is_recording(tape: Any) -> bool:
    return bool(tape._recording)


def start_recording(tape: Any) -> None:
    tape._push_tape()


def stop_recording(tape: Any) -> None:
    tape._pop_tape()


def add_op_callback(callback: Callable[..., None]) -> None:
    """For this thread. `set_executor` covers the ops that miss TensorFlow's fast path."""
    context.context().add_op_callback(callback)


def remove_op_callback(callback: Callable[..., None]) -> None:
    context.context().remove_op_callback(callback)


def set_executor(executor: Callable[..., Any]) -> Callable[..., Any]:
    """Fill the slot that TensorFlow's own op callbacks use, and return what was in it."""
    previous: Callable[..., Any] = execute.execute
    execute.execute = executor
    return previous


@contextlib.contextmanager
def recording_resumed() -> Iterator[None]:
    """Undo, for a while, the pause in recording that surrounds the run of a function."""
    pywrap_tfe.TFE_Py_TapeSetRestartOnThread()
    try:
        yield
    finally:
        pywrap_tfe.TFE_Py_TapeSetStopOnThread()


# Clusters


def limit_wait_for_cluster(jobs: dict[str, list[str]], seconds: float) -> None:
    """For the MultiWorkerMirroredStrategy that is made next, which would wait an hour."""
    context.context().configure_coordination_service(
        "standalone",
        service_leader=f"/job:{'chief' if 'chief' in jobs else 'worker'}/task:0",
        cluster_register_timeout_in_ms=max(1, round(seconds * 1000)),
        coordinated_jobs=[CoordinatedJob(name=job, num_tasks=len(jobs[job])) for job in jobs],
    )


def fail_cluster(message: str) -> None:
    """Ends every collective op, now and later, on every worker."""
    context.context().report_error_to_cluster(tf.errors.ABORTED, message)


# State that TensorFlow keeps only in its callers' frames


def _locals_of(code: CodeType) -> Iterator[dict[str, Any]]:
    frame = sys._getframe().f_back
    while frame is not None:
        if frame.f_code is code:
            yield frame.f_locals
        frame = frame.f_back


def caches_being_traced() -> Iterator[Any]:
    """The trace caches of the tf.functions that this thread is tracing."""
    for variables in _locals_of(tracing_compilation._maybe_define_function.__code__):
        cache = variables["tracing_options"].function_cache
        if cache is not None:
            yield cache


def graph_of_compiled_gradient() -> Graph | None:
    """The function whose backward pass TensorFlow is building, for a tape that saw it called."""
    build = concrete_function._TapeGradientFunctions._build_functions_for_outputs
    variables = next(_locals_of(build.__code__), None)
    is_its_own = variables and variables.get("backwards_graph") is current_graph()
    return variables["self"]._func_graph if variables and is_its_own else None


def variables_read_in_passing(inputs: Sequence[Tensor]) -> list[tuple[Any, Tensor]]:
    """For an op callback: each variable that the fast path read unannounced, with its value.

    The callback's caller is the op's generated function, whose arguments begin with its inputs.
    """
    arguments: list[Any] = []
    for argument in sys._getframe(2).f_locals.values():
        if len(arguments) >= len(inputs):
            break
        arguments.extend(argument if isinstance(argument, list | tuple) else [argument])
    pairs = zip(arguments, inputs, strict=False)
    return [pair for pair in pairs if type(pair[0]) is ResourceVariable]


def function_being_recorded() -> tuple[Any, int]:
    """The function that a tape is running, and how many of its outputs are the user's."""
    variables = next(_locals_of(ConcreteFunction._call_flat.__code__))
    inference = variables["self"]._inference_function
    return variables["forward_function"], len(inference.function_type.flat_outputs)
