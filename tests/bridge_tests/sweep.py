"""Runs calls through the functions that C# uses, and prints those that end or hang the process.

Run it as `python -m tests.bridge_tests.sweep PLAN`. It forks, so TensorFlow must not have run yet.
"""

import contextlib
import multiprocessing
import resource
import signal
import sys
import warnings
from functools import partial

import keras
import tensorflow as tf

import gradients
from bridge.calls import models, resolve, tensors
from tests.bridge_tests.edge_calls import INPUT, PLANS, SOUND, arrays_in, map_leaves
from tests.bridge_tests.surface_samples import Code

CPU_SECONDS, WALL_SECONDS, MEMORY_BYTES = 10, 120, 4 << 30  # for one call


def fatal(calls):
    """One child makes the calls, and another goes on after each that is fatal."""
    context = multiprocessing.get_context("fork")
    current = context.RawValue("q", 0)
    while current.value < len(calls):
        child = context.Process(target=_work, args=(calls, current), daemon=True)
        child.start()
        seen = None
        while child.exitcode is None and seen != current.value:
            seen = current.value
            child.join(WALL_SECONDS)
        child.kill()
        child.join()
        if current.value < len(calls):
            yield f"{calls[current.value]} (exit code {child.exitcode})"
            current.value += 1


def _work(calls, current):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    warnings.simplefilter("ignore")
    keras.config.disable_traceback_filtering()  # it is most of an error's cost
    for call in calls[current.value :]:
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)  # its signal ends the process
        # A sound call must return, or the ones near it might all fail before they reach a kernel.
        with contextlib.nullcontext() if call.change == SOUND else contextlib.suppress(Exception):
            run(call)
        current.value += 1


def run(call):
    """Forwards, and then backwards."""
    arguments = map_leaves(lambda code: eval(code.python), call.arguments, Code)
    function = resolve(f"kc.{call.member.python}")
    if not call.is_layer:
        return _differentiate(partial(_call, function, call.member), arguments, call.in_graph)
    inputs = [arguments.pop(key) for key in list(arguments) if key.startswith(INPUT)]
    layer = function(**arguments)
    if call.in_graph:
        return _train(layer, inputs)
    return _differentiate(lambda given: models.apply(layer, *given, training=True), inputs, False)


def _call(function, member, arguments):
    positional = []
    for parameter in (p for p in member.parameters if p.default is None):
        value = arguments.pop(parameter.name)
        positional += value if parameter.type.startswith("*") else [value]
    return function(*positional, **arguments)


def _differentiate(function, arguments, in_graph):
    def both_ways(*values):
        with gradients.GradientTape() as tape:
            tape.watch(_continuous(values))
            outputs = function(_with_arrays(arguments, values))
        sources, targets = [*_continuous(values), *tape.watched_variables()], _continuous(outputs)
        with contextlib.suppress(gradients.MissingRuleError):
            return outputs, tape.gradient(targets, sources) if targets and sources else []
        return outputs

    values = [tf.constant(array) for array in arrays_in(arguments)]
    if not in_graph:
        return both_ways(*values)
    return tensors.run_function(tensors.compile_function(both_ways, False), values)


def _train(layer, inputs):
    """In a model that takes any size, behind a weight so that the gradient passes through it."""
    arrays = arrays_in(inputs)
    symbols = [
        keras.Input(batch_shape=[*[None] * (x.ndim - 1), x.shape[-1]], dtype=x.dtype.name)
        for x in arrays
    ]
    scaled = [_Scale()(x) if "float" in x.dtype else x for x in symbols]
    outputs = models.apply(layer, *_with_arrays(inputs, scaled))
    model = models.functional(symbols, keras.tree.flatten(outputs)[:1], None)
    ((_, predicted),) = models.predict(model, lambda: None, arrays)
    model.compile("sgd", "mse")
    models.on_batch(model, "train_on_batch", arrays, predicted)


class _Scale(keras.Layer):
    def build(self, input_shape):
        self.factor = self.add_weight((), "ones")

    def call(self, x):
        return x * self.factor


def _with_arrays(structure, values):
    remaining = iter(values)
    return map_leaves(lambda _: next(remaining), structure)


def _continuous(values):
    found = filter(tf.is_tensor, keras.tree.flatten(values))
    return [x for x in found if x.dtype.is_floating or x.dtype.is_complex]


if __name__ == "__main__":
    for line in fatal(PLANS[sys.argv[1]]()):
        print(line, flush=True)
