"""A small use of every layer class. Run as a module, it rewrites the list in docs/export.md."""

import inspect
import re
import tempfile
import textwrap
from pathlib import Path

import keras

import keras_compat as kc
from keras_compat import layers
from keras_compat._files.export.errors import NotConvertibleError

PAGE = Path(__file__).parents[2] / "docs" / "export.md"
LIST = re.compile(r"(?<=<!-- generated -->\n).*?(?=\n<!-- end -->)", re.S)

# The shape and dtype of each kind of input.
INPUTS = {
    "vector": ((4,), "float32"),
    "other": ((4,), "float32"),
    "sequence": ((6, 4), "float32"),
    "image": ((8, 8, 3), "float32"),
    "volume": ((4, 4, 4, 2), "float32"),
    "movie": ((2, 3, 3, 3, 2), "float32"),
    "signal": ((64, 1), "float32"),
    "sound": ((64,), "float32"),
    "ids": ((3,), "int32"),
    "id": ((1,), "int32"),
    "word": ((1,), "string"),
}
_ABSTRACT = {"InputLayer", "Layer", "Wrapper"}
_OF_OTHER_BACKENDS = {"FlaxLayer", "JaxLayer", "TorchModuleWrapper"}
CLASSES = {
    value.__name__: value
    for value in (getattr(layers, name) for name in sorted(dir(layers)))
    if isinstance(value, type) and issubclass(value, keras.Layer)
    if value.__name__ not in _ABSTRACT | _OF_OTHER_BACKENDS
}


def _table(rows):
    return {name: value for names, value in rows.items() for name in names.split()}


def _saved_model():
    folder = tempfile.TemporaryDirectory()
    kc.Sequential([kc.Input((4,)), layers.Dense(2)]).export(folder.name)
    with folder:
        return layers.TFSMLayer(folder.name)


# Where 2 for each required argument does not do.
_MAKERS = _table(
    {
        "Activation": lambda cls: cls("swish"),
        "AlphaDropout Dropout GaussianDropout GaussianNoise": lambda cls: cls(0.5),
        "SpatialDropout1D SpatialDropout2D SpatialDropout3D": lambda cls: cls(0.5),
        "Bidirectional": lambda cls: cls(layers.LSTM(2)),
        "CategoryEncoding": lambda cls: cls(num_tokens=3),
        "Discretization": lambda cls: cls(bin_boundaries=[-0.3, 0.0, 0.6]),
        "Dot": lambda cls: cls(1),
        "EinsumDense": lambda cls: cls("ab,bc->ac", [2]),
        "Equalization": lambda cls: layers.Lambda(cls(), tuple),  # Keras cannot chain it by itself
        "GroupNormalization": lambda cls: cls(2),
        "GRUCell LSTMCell SimpleRNNCell": lambda cls: layers.RNN(cls(2)),
        "IntegerLookup": lambda cls: cls(vocabulary=[7, 1]),
        "Lambda": lambda cls: cls(lambda x: x * x),
        "MelSpectrogram": lambda cls: cls(fft_length=16, sequence_stride=8, num_mel_bins=3),
        "Normalization": lambda cls: cls(mean=[1, 0, -1, 0], variance=[1, 2, 3, 4]),
        "Permute": lambda cls: cls([2, 1]),
        "Pipeline": lambda cls: cls([layers.Rescaling(2)]),
        "Reshape": lambda cls: cls([-1, 1]),
        "RNN": lambda cls: cls(layers.GRUCell(2)),
        "SpectralNormalization TimeDistributed": lambda cls: cls(layers.Dense(2)),
        "StackedRNNCells": lambda cls: layers.RNN(cls([layers.GRUCell(2), layers.LSTMCell(2)])),
        "STFTSpectrogram": lambda cls: cls(frame_length=16),
        "StringLookup TextVectorization": lambda cls: cls(vocabulary=["red", "fish"]),
        "TFSMLayer": lambda _: _saved_model(),
    }
)
# The arguments of the call, where the name does not give them.
_CALLS = _table(
    {
        """AugMix AutoContrast CenterCrop ContrastLimitedAdaptiveHistogramEqualization CutMix
        Equalization MaxNumBoundingBoxes MixUp Mosaic RandAugment Resizing Solarization
        ConvLSTM1D""": ["image"],
        "Add Average Concatenate Dot Maximum Minimum Multiply Subtract": [["vector", "other"]],
        "AdditiveAttention Attention": [["sequence", "sequence"]],
        "GroupedQueryAttention MultiHeadAttention": ["sequence", "sequence"],
        """Bidirectional GRU GRUCell LSTM LSTMCell Masking Permute RNN SimpleRNN SimpleRNNCell
        StackedRNNCells TimeDistributed""": ["sequence"],
        "CategoryEncoding Embedding Hashing IntegerLookup ReversibleEmbedding": ["ids"],
        "ConvLSTM2D": ["volume"],
        "ConvLSTM3D": ["movie"],
        "HashedCrossing": [["id", "id"]],
        "MelSpectrogram": ["sound"],
        "STFTSpectrogram": ["signal"],
        "StringLookup TextVectorization": ["word"],
    }
)
_BY_PART_OF_NAME = {"1D": "sequence", "2D": "image", "3D": "volume", "Random": "image"}


def _made(name, cls):
    if name in _MAKERS:
        return _MAKERS[name](cls)
    parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
    required = [p for p in parameters if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
    is_share = name.startswith("Random") and name not in ("RandomCrop", "RandomPosterization")
    return cls(*[0.5 if is_share else 2] * len(required))


def model_of(names):
    """The layers side by side."""
    inputs, outputs = {}, []

    def input_of(kind):
        shape, dtype = INPUTS[kind]
        return inputs.setdefault(kind, kc.Input(shape, dtype=dtype, name=kind))

    for name in names:
        kind = next((kind for part, kind in _BY_PART_OF_NAME.items() if part in name), "vector")
        arguments = keras.tree.map_structure(input_of, _CALLS.get(name, [kind]))
        outputs.append(_made(name, CLASSES[name])(*arguments))
    return kc.Model(list(inputs.values()), outputs)


def listed():
    return re.findall(r"`(\w+)`", LIST.search(PAGE.read_text("utf-8"))[0])


def _converts(name, folder):
    try:
        model_of([name]).export(Path(folder, "model.onnx"))
    except NotConvertibleError:
        return False
    return True


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        refused = [f"`{name}`" for name in sorted(CLASSES) if not _converts(name, scratch)]
    text = textwrap.fill(", ".join(refused) + ".", 100)
    PAGE.write_text(LIST.sub(text, PAGE.read_text("utf-8")), "utf-8")
