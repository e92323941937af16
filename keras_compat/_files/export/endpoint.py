"""A model as a function from named tensors to named tensors."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from gradients._tf import Tensor
from keras_compat import _keras
from keras_compat._files.export import class_scores, text_inputs
from keras_compat._files.saved_model import SavedModel
from keras_compat._keras import Layer, Model
from keras_compat._support import class_names as naming_classes
from keras_compat._support import column_marks, naming


@dataclasses.dataclass
class Endpoint:
    model: Model
    arguments: list[Any]  # specs, nested as the model takes them
    output_names: list[str] | None  # in the model's order; certain once `by_name` has run
    class_names: list[str] | None
    texts: dict[int, text_inputs.TextInput] = dataclasses.field(default_factory=dict)  # by position

    @classmethod
    def of(
        cls, model: Model, input_signature: Any, class_names: Iterable[str] | None
    ) -> "Endpoint":
        ends = _keras.symbolic_ends(model)
        input_names, output_names = None, vars(model).get("output_names")
        if ends:
            input_names, output_names = map(naming.producers, ends)
        if isinstance(model, SavedModel):
            model.check_can_be_exported()
            signature = model.signatures[model.default_signature]
            input_names, output_names = list(signature.inputs), list(signature.outputs)
            input_signature = input_signature or [list(signature.inputs.values())]
        if not model.built:
            raise ValueError(
                f"{model.name} is not built. Give it an Input or call it, then export."
            )
        if input_signature is None:
            given = [ends[0]] if ends else _keras.get_input_signature(model)
        else:
            given = list(input_signature)
        specs = [_keras.make_tf_tensor_spec(spec) for spec in keras.tree.flatten(given)]
        if input_signature is None and ends and stateful_layers(model):
            # Its state has a row for each example, so the batch size cannot vary.
            specs = [tf.TensorSpec(x.shape, x.dtype) for x in keras.tree.flatten(given)]
        names = naming.of_leaves(given, input_names, "input")
        if input_signature is not None:
            names = [spec.name or name for spec, name in zip(specs, names, strict=True)]
        named = [tf.TensorSpec(s.shape, s.dtype, n) for s, n in zip(specs, names, strict=True)]
        arguments = keras.tree.pack_sequence_as(given, named)
        endpoint = cls(model, arguments, output_names, _class_names(model, class_names))
        endpoint.texts = text_inputs.find(model, named, endpoint.by_name)
        return endpoint

    def renamed(self, rename: Callable[[str], str]) -> "Endpoint":
        """With other names for its inputs."""
        specs = [tf.TensorSpec(spec.shape, spec.dtype, rename(spec.name)) for spec in self.specs]
        return dataclasses.replace(
            self,
            arguments=keras.tree.pack_sequence_as(self.arguments, specs),
            texts={at: dataclasses.replace(it, spec=specs[at]) for at, it in self.texts.items()},
        )

    @property
    def specs(self) -> list[tf.TensorSpec]:
        return list(keras.tree.flatten(self.arguments))

    @property
    def graph_specs(self) -> list[tf.TensorSpec]:
        """What the export takes: the model's inputs, with ids in place of each text."""
        groups = [
            self.texts[at].id_specs if at in self.texts else [spec]
            for at, spec in enumerate(self.specs)
        ]
        return list(itertools.chain(*groups))

    @property
    def sample_specs(self) -> list[tf.TensorSpec]:
        """A text input may take pairs too, whatever shape it declares."""
        return [
            tf.TensorSpec(None, spec.dtype, spec.name) if at in self.texts else spec
            for at, spec in enumerate(self.specs)
        ]

    def for_graph(self, batch: list[np.ndarray]) -> list[np.ndarray]:
        groups = [self.texts[at].ids(x) if at in self.texts else [x] for at, x in enumerate(batch)]
        return list(itertools.chain(*groups))

    def graph(self, *tensors: Tensor) -> dict[str, Tensor]:
        """As `by_name`, but on a tensor for each of `graph_specs`. It is only traced."""
        given, inputs, ids = iter(tensors), {}, []
        for at in range(len(self.specs)):
            if at in self.texts:
                ids.append([next(given) for _ in self.texts[at].id_specs])
            else:
                inputs[at] = next(given)
        with text_inputs.given_ids(list(self.texts.values()), ids) as blanks:
            inputs.update(zip(self.texts, blanks, strict=True))
            return self.by_name(*(inputs[at] for at in sorted(inputs)))

    def metadata(self) -> dict[str, str]:
        """What a Predictor needs beside the graph and the class names."""
        entries = column_marks.metadata(self.model)
        if self.class_names is not None and (activation := class_scores.activation(self.model)):
            entries["class_activation"] = activation
        if self.texts:
            entries["tokenizer"] = text_inputs.record(list(self.texts.values()))
        return entries

    def nested(self, *arguments: Any) -> Any:
        # Left to their default, the random image layers would augment what is served.
        return self.model(*arguments, training=False)

    def by_name(self, *tensors: Tensor) -> dict[str, Tensor]:
        outputs = self.nested(*keras.tree.pack_sequence_as(self.arguments, tensors))
        self.output_names = naming.of_leaves(outputs, self.output_names, "output")
        return dict(zip(self.output_names, keras.tree.flatten(outputs), strict=True))


def stateful_layers(model: Model) -> list[Layer]:
    return [layer for layer in _keras.all_layers(model) if getattr(layer, "stateful", False)]


def _class_names(model: Model, given: Iterable[str] | None) -> list[str] | None:
    names = getattr(model, "class_names", None) if given is None else given
    return None if names is None else naming_classes.checked(names)
