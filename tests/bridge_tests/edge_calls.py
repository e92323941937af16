"""Calls of the generated ops and layers, with one argument zero, negative, NaN or empty."""

import re
from dataclasses import dataclass, replace
from functools import partial

import keras
import numpy as np

from bridge.generator import manifest
from tests.bridge_tests import surface_samples as samples

NAN, INFINITY = float("nan"), float("inf")
BY_TYPE = {
    "int": [0, -1],
    "long": [0, -1],
    "double": [0.0, -1.0, NAN, INFINITY],
    "Floats": [0.0, -1.0, NAN, []],
    "IReadOnlyList<double>": [[NAN], []],
    "Ints": [0, -1, []],
    "Dims": [[0], [-2], []],
    "Shape": [[0], []],
    "Paddings": [0, -2, ()],
}
FILLINGS = {"f": [0, -1, NAN, INFINITY], "c": [0, NAN], "i": [0, -1], "U": [""], "b": [False]}
# These lead convolution and pooling to other kernels.
OPTIONS = {"padding": "same", "strides": 3, "dilation_rate": 2}
INPUT = "input "  # begins the name of what a layer is applied to
SOUND = "nothing is changed"
_REPLACED_BY_ONEDNN = r"\bconv(_transpose)?$|_conv$|_pool$|Conv\dD|MaxPooling|Dense|Cell"
_NOT_APPLIED = r"Input|TFSMLayer|SeedGenerator"
_ENDLESS_BY_REQUEST = "ops.fori_loop: upper is inf"


@dataclass(frozen=True)
class Call:
    member: manifest.Member
    arguments: dict
    change: str = SOUND
    in_graph: bool = False

    @property
    def is_layer(self):
        return self.member.python.startswith("layers.")

    def __str__(self):
        return f"{self.member.python}: {self.change}{', in a graph' * self.in_graph}"


def eager():
    return [_planted_abort(), *_sound_calls(), *_edge_calls()]


def onednn():
    """The calls that oneDNN changes. In a model it also fuses ops, and links the backward ones."""
    calls = [*_sound_calls(), *_edge_calls()]
    calls = [call for call in calls if re.search(_REPLACED_BY_ONEDNN, call.member.python)]
    in_models = [c for c in calls if c.is_layer and re.search(rf"{SOUND}|axis \d$", c.change)]
    return [_planted_abort(), *calls, *(replace(call, in_graph=True) for call in in_models)]


def graphs():
    """Too slow for the tests. Run it by hand for a new TensorFlow, with oneDNN and without."""
    return [replace(call, in_graph=True) for call in _edge_calls()]


PLANS = {"eager": eager, "onednn": onednn, "graphs": graphs}


def map_leaves(function, structure, kind=np.ndarray):
    return keras.tree.map_structure(lambda x: function(x) if isinstance(x, kind) else x, structure)


def arrays_in(structure):
    return [leaf for leaf in keras.tree.flatten(structure) if isinstance(leaf, np.ndarray)]


def _planted_abort():
    abort = samples.Code("__import__('os').abort()", "")
    return Call(next(_sound_calls()).member, {"x": abort}, "x aborts")


def _sound_calls():
    classes = manifest.read_all()
    for stem in ("ops", "activations", "layers"):
        for member in (m for members in classes[stem].values() for m in members.values()):
            if not member.alias_of and not re.search(_NOT_APPLIED, member.python):
                name, given = samples.arguments(member)
                inputs = samples.layer_inputs(name) if stem == "layers" else []
                given |= {f"{INPUT}{i}": value for i, value in enumerate(inputs)}
                yield Call(member, {key: _value(value) for key, value in given.items()})


def _edge_calls():
    for sound in _sound_calls():
        yield from (call for call in _near(sound) if str(call) != _ENDLESS_BY_REQUEST)
        names = {parameter.name for parameter in sound.member.parameters}
        for name in [name for name in OPTIONS if name in names and "strides" in names]:
            varied = replace(sound, arguments=sound.arguments | {name: OPTIONS[name]})
            for call in _near(varied):
                if "empty" in call.change or call.change.startswith(tuple(OPTIONS)):
                    yield replace(call, change=f"{call.change}, with {name}={OPTIONS[name]}")


def _value(sample):
    """Code that needs Keras is left for the child, where TensorFlow may run."""
    if isinstance(sample, samples.Code) and "keras." not in sample.python:
        return eval(sample.python.removesuffix(".numpy()"), {"A": samples.ARRAYS})
    return [_value(item) for item in sample] if isinstance(sample, list) else sample


def _near(sound):
    given = sound.arguments
    types = dict.fromkeys(given, "Tensor") | {p.name: p.type for p in sound.member.parameters}
    for key, kind in types.items():
        for change, value in _edge_values(kind, given.get(key)):
            yield Call(sound.member, given | {key: value}, f"{key} is {change}")
    # Arguments that must agree in an axis get past their checks only when they are empty together.
    if len(arrays := arrays_in(given)) > 1:
        for length in sorted({length for array in arrays for length in array.shape}):
            emptied = map_leaves(partial(_without_length, length), given)
            yield Call(sound.member, emptied, f"each axis of {length} is empty")


def _edge_values(kind, sound):
    if kind in BY_TYPE:
        lists = []
        if isinstance(sound, list):
            lists = [items for n in (0, -2) for items in ([n, *sound[1:]], [*sound[:-1], n])]
        return [(repr(value), value) for value in BY_TYPE[kind] + lists]
    if kind not in ("Tensor", "Tensors", "*Tensors"):
        return []
    if not (arrays := arrays_in(sound)):
        return [*((repr(n), n) for n in FILLINGS["f"]), ("empty", np.zeros(0, "float32"))]
    first = arrays[0]
    changes = {f"empty in axis {axis}": partial(_without_axis, axis) for axis in range(first.ndim)}
    changes |= {
        f"all {n!r}": partial(np.full_like, fill_value=n) for n in FILLINGS[first.dtype.kind]
    }
    values = [(change, map_leaves(function, sound)) for change, function in changes.items()]
    return [*values, ("[]", [])] if isinstance(sound, list) else values


def _without_axis(axis, array):
    return np.zeros([n * (i != axis) for i, n in enumerate(array.shape)], array.dtype)


def _without_length(length, array):
    return array[tuple(slice(0 if n == length else None) for n in array.shape)]
