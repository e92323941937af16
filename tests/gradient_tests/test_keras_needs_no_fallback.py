"""Every op on the backward path of Keras's functions and layers has an entry in our table."""

import inspect

import keras
import pytest
import tensorflow as tf
from keras import ops

import gradients
from bridge.generator import manifest
from gradients import _tf, dispatch, registry
from tests.bridge_tests import surface_samples as samples

MEMBERS = {
    member.python: member
    for stem, factories in manifest.read_all().items()
    if stem != manifest.SUBTYPES
    for members in factories.values()
    for member in members.values()
    if not member.alias_of
}
ARRAYS = {name: tf.constant(array) for name, array in samples.ARRAYS.items()}
SMOOTH = {name: x for name, x in ARRAYS.items() if x.dtype.is_floating or x.dtype.is_complex}


def value_of(sample, arrays):
    if isinstance(sample, list | tuple):
        return [value_of(item, arrays) for item in sample]
    is_code = isinstance(sample, samples.Code)
    return eval(sample.python, {"keras": keras, "A": arrays}) if is_code else sample


def call_of(member):
    """The member with the arguments that test the C# surface."""
    name, given = samples.arguments(member)
    target, layers = eval(f"keras.{member.python}"), []

    def call(arrays):
        values = {key: value_of(sample, arrays) for key, sample in given.items()}
        if any(p.type.count("*") == 1 for p in member.parameters):
            *first, spread = values.values()
            return target(*first, *spread)
        if not inspect.isclass(target):
            return target(**values)
        if not layers:  # a function that makes variables is traced twice
            layers.append(target(**values))
        return layers[0](*value_of(samples.layer_inputs(name), arrays), training=True)

    return call


def is_walked(path):
    module, _, name = path.rpartition(".")
    if name in ("fused_batch_norm", "OneBlob", "Input", "InputLayer", "TFSMLayer"):
        return False
    is_function = module.startswith(("ops", "activations", "losses", "random")) and name.islower()
    return module == "layers" or is_function


def sparse(x):
    return tf.SparseTensor([[0, 0], [0, 2], [2, 1]], x[0], [3, 3])


def written(text):
    return lambda arrays: eval(text, {"keras": keras, "ops": ops, "sparse": sparse, **arrays})


# Arguments that lead to other ops than the samples' do.
OTHER_ARGUMENTS = [
    *(f"ops.image.resize(image, (5, 7), {method!r}, {smooth})" for smooth in (False, True)
      for method in ("nearest", "bicubic", "area", "lanczos3")),
    *(f"ops.unique(matrix, axis={axis}, return_counts={counts})" for axis in (None, 1)
      for counts in (False, True)),
    *(f"ops.{name}(sparse(matrix), {other})" for other in ("sparse(definite)", "definite")
      for name in ("add", "subtract", "multiply", "divide", "maximum", "minimum", "matmul")),
    *(f"ops.{name}(sparse(matrix), axis=1)" for name in ("sum", "expand_dims")),
    "ops.matmul(definite, sparse(matrix))",
    "ops.transpose(sparse(matrix))",
    "ops.reshape(sparse(matrix), (9,))",
    "ops.concatenate([sparse(matrix), sparse(definite)])",
    "ops.convert_to_tensor(sparse(matrix), sparse=False)",
    "ops.take(matrix, ops.cast(sparse(places), 'int64'), axis=0)",
    "keras.layers.Dense(2)(sparse(matrix))",
    "keras.layers.CategoryEncoding(3, 'count')(places, count_weights=matrix)",
    "ops.bincount(ints, vector)",
    "ops.bincount(places, matrix)",
    "ops.norm(matrix, 'nuc', (0, 1))",
    "ops.pad(matrix, 1, 'reflect')",
    "ops.view(matrix, 'float32')",
    "ops.trunc(matrix)",
    "ops.stft(signal, 64, 32, 64, center=False)",
    "ops.ctc_decode(sequence, lengths, 'beam_search')",
    "ops.image.affine_transform(image, transform, 'nearest', 'reflect')",
    "keras.random.gamma((3,), vector)",
    "keras.random.beta((3,), vector, vector)",
    "keras.random.binomial((3,), vector * 9, vector)",
    "keras.random.uniform((3,), -vector, vector)",
    "keras.layers.RandomColorJitter(hue_factor=0.2, saturation_factor=0.2)(image, training=True)",
]  # fmt: skip
CALLS = {path: call_of(member) for path, member in MEMBERS.items() if is_walked(path)}
CALLS |= {text: written(text) for text in OTHER_ARGUMENTS}


def fallbacks(call, wrap=lambda f: f):
    """The ops on the backward path that we leave to TensorFlow, whether it has a rule or not."""
    found = set()

    def listen(op, entry):
        if entry is not registry._table.get(op.type) and not (
            tf.is_symbolic_tensor(op.outputs[0]) and _tf.has_custom_gradient(op)
        ):
            found.add(op.type)
        # Zeros in place of the rule: only the path matters, and it goes on past a step.
        return registry.Entry(zeros, "none") if entry.source == "none" else entry

    def backward(smooth):
        with gradients.GradientTape() as tape:
            tape.watch(smooth)
            outputs = tf.nest.flatten(call(ARRAYS | smooth), expand_composites=True)
        outputs = [y for y in outputs if tf.is_tensor(y) and _tf.is_differentiable(y)]
        tape.gradient(outputs, [smooth, tape.watched_variables()])

    token = dispatch.listener.set(listen)
    try:
        wrap(backward)(SMOOTH)
    finally:
        dispatch.listener.reset(token)
    return found


def traced(f):
    return tf.function(f, autograph=False).get_concrete_function


def zeros(op, *grads):
    return [tf.zeros_like(x) if x.dtype.is_floating else None for x in op.inputs]


QUICK = [
    *(f"ops.{name}" for name in ("rfft", "irfft", "svd", "qr", "eig", "lu_factor", "slice_update")),
    *("ops.nextafter", "ops.image.extract_patches", "layers.RandomHue", "layers.RandomRotation"),
]


@pytest.mark.parametrize("name", QUICK)
def test_a_few_need_no_fallback_when_traced(name):
    assert fallbacks(CALLS[name], traced) == set()


@pytest.mark.slow
def test_none_needs_a_fallback():
    assert len(CALLS) > 500
    assert {name: found for name, call in CALLS.items() if (found := fallbacks(call))} == {}


@pytest.mark.parametrize("wrap", [lambda f: f, traced], ids=["eager", "traced"])
def test_a_fallback_is_noticed(wrap):
    def call(arrays):
        return tf.raw_ops.Snapshot(input=tf.math.bessel_i1(arrays["matrix"]))

    assert fallbacks(call, wrap) == {"BesselI1", "Snapshot"}
