"""Gives a rebuilt model the weights and the optimizer state that Keras 2 saved."""

import collections
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import keras
import numpy as np

from keras_compat import _keras
from keras_compat._files import layer_lists
from keras_compat._files.errors import Refusal
from keras_compat._files.keras2.architecture import Layout
from keras_compat._keras import Layer, Model

Tree = dict[str, Any]

# The second is what Keras 2.13 and earlier called the first.
_LAYER_LISTS = ("layers", "_layer_checkpoint_dependencies")


def load(file: h5py.File, model: Model, layout: Layout, assets: Path | None = None) -> None:
    if not model.built:
        raise Refusal("The model has weights but no input shape to build its layers from")
    if (group := layer_lists.find(file)) is not None:
        layers = layout.layers_of(model)
        layer_lists.load(group, model, layers, lambda layer: _in_saved_order(layer, layout))
        return
    loader = _TreeLoader(layout, assets)
    loader.load_layer(model, _tree(file), Path())
    for layer in _keras.all_layers(model):
        if _keras.own_weights(layer) and layer not in loader.visited:
            raise Refusal(f"No weights are saved for the layer {layer.name}")


def optimizer_values(file: h5py.File) -> list[Any]:
    if "optimizer_weights" in file:
        return layer_lists.arrays(file["optimizer_weights"])
    saved = _tree(file).get("optimizer", {}).get("vars", {})
    return [np.asarray(saved[str(index)]) for index in range(len(saved))]


def restore_optimizer(model: Model, layout: Layout, values: Sequence[Any], entry: Any) -> None:
    """`values` is the step count, then one array for each slot of each trainable weight."""
    optimizer = model.optimizer
    optimizer.build(model.trainable_variables)
    # Until 2.2, some optimizers saved no count.
    iterations, *saved = values if values[0].ndim == 0 else [np.array(0), *values]
    weights = _split(model, layout)[0]
    columns = [[slots[id(weight)] for weight in weights] for slots in _slots(model)]
    is_legacy = isinstance(entry, dict) and "is_legacy_optimizer" not in entry["config"]
    # The newer optimizers alternate their first two slots. The rest follow one kind at a time.
    paired = 0 if is_legacy or isinstance(optimizer, keras.optimizers.RMSprop) else 2
    if is_legacy and isinstance(optimizer, keras.optimizers.Ftrl):
        paired = 2
    slots = [slot for pair in zip(*columns[:paired], strict=True) for slot in pair]
    slots += [slot for column in columns[paired:] for slot in column]
    if all(value.shape == (1,) and not value.any() for value in saved[len(slots) :]):
        saved = saved[: len(slots)]  # Adam of 2.1 to 2.3 has such a stand-in for each of AMSGrad's
    # Keras 2 saves only the count before the first step, and momentum that SGD does not use.
    if slots and (saved or iterations):
        layer_lists.assign(slots, saved, "The optimizer")
    optimizer.variables[0].assign(iterations)


def _slots(model: Model) -> list[dict[int, Any]]:
    """For each kind of slot, the slot of each weight. A slot is named `<weight path>_<kind>`."""
    weights = model.trainable_variables
    prefixes = {weight.path.replace("/", "_").replace(":", "_") + "_" for weight in weights}
    longest_first = sorted(prefixes, key=len, reverse=True)
    kinds = collections.defaultdict(list)
    for variable in model.optimizer.variables:
        if prefix := next(filter(variable.name.startswith, longest_first), None):
            kinds[variable.name.removeprefix(prefix)].append(variable)
    if any(len(slots) != len(weights) for slots in kinds.values()):
        raise Refusal(f"Keras 2 and 3 keep different state for {type(model.optimizer).__name__}")
    return [dict(zip(map(id, weights), slots, strict=True)) for slots in kinds.values()]


def _in_saved_order(layer: Layer, layout: Layout) -> list[Any]:
    trainable, frozen = _split(layer, layout)
    return trainable + frozen


def _split(layer: Layer, layout: Layout) -> tuple[list[Any], list[Any]]:
    """The trainable and the other weights, as Keras 2 lists them."""
    own = _keras.own_weights(layer)
    trainable = [weight for weight in own if weight.trainable]
    frozen = [weight for weight in own if not weight.trainable]
    for child in layout.layers_of(layer):
        child_trainable, child_frozen = _split(child, layout)
        trainable += child_trainable
        frozen += child_frozen
    if not layer.trainable:
        trainable, frozen = [], trainable + frozen
    return _unique(trainable), _unique(frozen)


def _unique(weights: list[Any]) -> list[Any]:
    return list({id(weight): weight for weight in weights}.values())


def _tree(file: h5py.File) -> Tree:
    """The file as nested dicts. On Windows, Keras 2 joined the names with backslashes."""
    root: Tree = {}

    def add(path: str, entry: Any) -> None:
        *parents, name = path.replace("\\", "/").split("/")
        node = root
        for parent in parents:
            node = node.setdefault(parent, {})
        node.setdefault(name, entry if isinstance(entry, h5py.Dataset) else {})

    file.visititems(add)
    return root


def _holds_arrays(tree: Any) -> bool:
    return not isinstance(tree, dict) or any(map(_holds_arrays, tree.values()))


class _TreeLoader:
    """Reads `.keras` weights, in which a layer's path is the attributes that lead to it."""

    def __init__(self, layout: Layout, assets: Path | None) -> None:
        self._layout, self._assets = layout, assets
        self.visited: set[Layer] = set()

    def load_layer(self, layer: Layer, tree: Tree, path: Path) -> None:
        self.visited.add(layer)
        values = {key: np.asarray(value) for key, value in tree.get("vars", {}).items()}
        if own := _keras.own_weights(layer):
            numbered = [values[str(index)] for index in range(len(values))]
            layer_lists.check_shapes(own, numbered, f"The layer {layer.name}")
        if values:
            layer.load_own_variables(values)
        if self._assets and hasattr(layer, "load_assets") and (self._assets / path).is_dir():
            layer.load_assets(str(self._assets / path))
        # A layer with two paths is saved under the first, so this is the order of saving.
        for name in sorted(set(tree) - {"vars"}, reverse=_LAYER_LISTS[1] not in tree):
            child: Any
            if name in _LAYER_LISTS and isinstance(layer, keras.Model):
                child = self._layout.layers_of(layer)
            elif "optimizer" in name or "metrics" in name:
                continue
            else:
                child = getattr(layer, name, getattr(layer, f"_{name}", None))
            if isinstance(child, keras.Layer):
                self.load_layer(child, tree[name], path / name)
            elif isinstance(child, list | tuple | dict):
                self._load_list(child, tree[name], path / name)
            elif _holds_arrays(tree[name]) and not isinstance(child, keras.Metric):
                raise Refusal(f"Weights are saved for {name}, which the layer {layer.name} lacks")

    def _load_list(self, items: Any, tree: Tree, path: Path) -> None:
        waiting = sorted(tree, key=lambda name: (len(name), name))
        for layer in items.values() if isinstance(items, dict) else items:
            if not isinstance(layer, keras.Layer) or layer in self.visited:
                continue
            # Members go by class and number: dense, dense_1. Until 2.13 the numbers had gaps.
            letters = map(re.escape, self._layout.class_name(layer).replace("_", "").lower())
            of_its_class = re.compile(rf"(private)?_*{'_*'.join(letters)}(_\d+)?")
            if name := next(filter(of_its_class.fullmatch, waiting), None):
                waiting.remove(name)
                self.load_layer(layer, tree[name], path / name)
        for name in waiting:
            if _holds_arrays(tree[name]):
                raise Refusal(f"Weights are saved for {(path / name).as_posix()}, which is absent")
