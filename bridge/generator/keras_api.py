"""Reads the installed Keras, and says what the manifest would hold for it."""

import inspect
from collections.abc import Iterable
from types import ModuleType
from typing import Any

import keras

import keras_compat as kc
from bridge.generator import manifest, typing_rules
from bridge.generator.coverage import KEYWORDS, UNBOUND
from bridge.generator.manifest import Classes, Member, Parameter, pascal_case

# These are written by hand, since C# derives from them or makes them from a delegate.
_BASES = {"Layer", "Loss", "Metric", "Callback", "Initializer", "Regularizer", "Constraint"}
_BASES |= {"LearningRateSchedule", "Optimizer", "custom_gradient"}
_CONFIG_FUNCTIONS = {"get", "serialize", "deserialize"}  # names convert implicitly in C#
_FAMILIES = {
    "Layers": ("layers", "Layer"),
    "Losses": ("losses", "Loss"),
    "Metrics": ("metrics", "Metric"),
    "Optimizers": ("optimizers", "Optimizer"),
    "Schedules": ("optimizers.schedules", "Schedule"),
    "Callbacks": ("callbacks", "Callback"),
    "Initializers": ("initializers", "Initializer"),
    "Regularizers": ("regularizers", "Regularizer"),
    "Constraints": ("constraints", "Constraint"),
    "Applications": ("applications", "Model"),
    "Activations": ("activations", "Tensor"),
    "Ops": ("ops", "Tensor"),
    "Ops.Image": ("ops.image", "Tensor"),
    "Utils.BoundingBoxes": ("utils.bounding_boxes", "Tensor"),
    "Ops.Random": ("random", "Tensor"),  # a top-level Random would clash with System.Random
}
_UTILS = ("get_file", "normalize", "pad_sequences", "plot_model", "to_categorical")
_OWN_TYPES = ("OptimizerMap", "SeedGenerator")
_LAYER_METHODS = {
    "adapt": "void",
    "enable_lora": "void",
    "get_initial_state": "Tensor[]",
    "get_vocabulary": "string[]",
    "reset_state": "void",
    "set_vocabulary": "void",
    "vocabulary_size": "int",
}
# Keras makes these while it builds a layer, so no class lists them. A subclass has its base's.
_PROPERTIES = {
    """Dense EinsumDense TernaryDense Conv1D Conv2D Conv3D Conv1DTranspose Conv2DTranspose
    Conv3DTranspose DepthwiseConv1D DepthwiseConv2D""": "kernel:Variable bias:Variable?",
    "SeparableConv1D SeparableConv2D": """depthwise_kernel:Variable pointwise_kernel:Variable
        bias:Variable?""",
    """GRU GRUCell LSTM LSTMCell SimpleRNN SimpleRNNCell ConvLSTM1D ConvLSTM2D
    ConvLSTM3D""": "kernel:Variable recurrent_kernel:Variable bias:Variable?",
    "BatchNormalization": """gamma:Variable? beta:Variable? moving_mean:Variable
        moving_variance:Variable""",
    "GroupNormalization LayerNormalization": "gamma:Variable? beta:Variable?",
    "Normalization": "mean:Variable? variance:Variable?",
    "RMSNormalization": "scale:Variable",
    "Attention": "scale:Variable?",
    "PReLU": "alpha:Variable",
    "Embedding": "embeddings:Variable",
    "ReversibleEmbedding": "embeddings:Variable reverse_embeddings:Variable?",
    "STFTSpectrogram": "real_kernel:Variable? imag_kernel:Variable?",
    "RNN": "cell:Layer",
    "Bidirectional": "forward_layer:Layer backward_layer:Layer",
    "SpectralNormalization TimeDistributed": "layer:Layer",
    "MultiHeadAttention": """query_dense:EinsumDense key_dense:EinsumDense value_dense:EinsumDense
        output_dense:EinsumDense""",
}


def as_manifest() -> dict[str, Classes]:
    """Manifest file → C# class → member."""
    subtypes: Classes = {}
    factories = {"Utils": _members("utils", "Tensor", subtypes, _UTILS)} | {
        name: _members(module, returns, subtypes) for name, (module, returns) in _FAMILIES.items()
    }
    factories["Applications"]["DecodePredictions"] = _member(
        "applications.imagenet_utils.decode_predictions", "Tensor"
    )
    factories["Applications.PreprocessInput"] = {
        pascal_case(name): _member(f"applications.{name}.preprocess_input", "Tensor")
        for name in _submodules(keras.applications)
    }
    for name in _submodules(keras.datasets):
        members = _members(f"datasets.{name}", "Splits", subtypes)
        factories[f"Datasets.{pascal_case(name)}"] = members
    files: dict[str, Classes] = {manifest.SUBTYPES: dict(sorted(subtypes.items()))}
    for name, members in factories.items():
        files.setdefault(name.split(".")[0].lower(), {})[name] = members
    return files


def resolve(path: str) -> Any:
    value: Any = kc
    for name in path.split("."):
        value = getattr(value, name)
    return vars(value).get("_stands_for", value)


def _submodules(module: ModuleType) -> list[str]:
    return sorted(name for name, value in vars(module).items() if inspect.ismodule(value))


def _members(
    module: str, returns: str, subtypes: Classes, only: Iterable[str] = ()
) -> dict[str, Member]:
    namespace = resolve(module)
    public = [
        name
        for name in only or getattr(namespace, "__all__", vars(namespace))
        if not name.startswith("_") and callable(getattr(namespace, name))
        if name not in _BASES | _CONFIG_FUNCTIONS and f"{module}.{name}" not in UNBOUND
    ]
    class_names = {name.lower() for name in public if name[0].isupper()}
    members: dict[str, Member] = {}
    for name in sorted(public):
        path, target = f"{module}.{name}", resolve(f"{module}.{name}")
        if name[0].islower() and name.replace("_", "") in class_names:
            continue  # the class has the name
        own_name = target.__name__
        if own_name != name and own_name in public and resolve(f"{module}.{own_name}") is target:
            members[pascal_case(name)] = Member(path, "", [], pascal_case(own_name))
            continue
        kind = returns if name[0].isupper() or returns == "Splits" else "Tensor"
        if name in _OWN_TYPES:
            kind, subtypes[f"{name} : Handle"] = name, {}
        elif inspect.isclass(target) and issubclass(target, keras.Layer):
            kind = _layer_subtype(target, subtypes)
        members[pascal_case(name)] = _member(path, "Tensor" if name == "Input" else kind)
    return members


def _member(path: str, returns: str) -> Member:
    target, name = resolve(path), path.rpartition(".")[2]
    is_class = inspect.isclass(target)
    computes = name[0].islower() and not path.startswith("datasets.")
    parameters = _parameters(path, name, target.__init__ if is_class else target, computes)
    if is_class and issubclass(target, keras.Layer):
        parameters = [
            Parameter(p.name, "DTypePolicy", p.default) if p.name == "dtype" else p
            for p in parameters
        ]
    present = {parameter.name for parameter in parameters}
    parameters += [p for p in keywords(target) if p.name not in present]
    return Member(path, typing_rules.RESULTS.get(path, returns), parameters)


def keywords(target: Any) -> list[Parameter]:
    """What C# can give to the `**kwargs` of this class or function."""
    is_class = inspect.isclass(target)
    parameters = inspect.signature(target.__init__ if is_class else target).parameters.values()
    if target is keras.layers.InputLayer or all(p.kind is not p.VAR_KEYWORD for p in parameters):
        return []
    owners = reversed(target.__mro__) if is_class else [target]
    return [parameter for owner in owners for parameter in KEYWORDS.get(owner.__name__, ())]


def _parameters(path: str, owner: str, function: Any, computes: bool) -> list[Parameter]:
    if function is object.__init__:
        return []
    return [
        Parameter(
            parameter.name,
            typing_rules.type_of(owner, parameter, computes),
            None if parameter.default is parameter.empty else repr(parameter.default),
        )
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self" and parameter.kind is not parameter.VAR_KEYWORD
        if f"{path}({parameter.name})" not in UNBOUND
    ]


def _layer_subtype(layer: type, subtypes: Classes) -> str:
    """Adds the layer's type, with the members that its base lacks."""
    public = [base for base in layer.__mro__[1:] if base in vars(keras.layers).values()]
    base = next(base for base in public if f"layers.{base.__name__}" not in UNBOUND)
    if layer is keras.layers.ReversibleEmbedding:
        base = keras.Layer  # as it was released
    inherited = _outline(_own_members(base)).items() if base is not keras.Layer else ()
    members = _own_members(layer)
    members = {
        key: members[key] for key, it in _outline(members).items() if (key, it) not in inherited
    }
    for owners, properties in _PROPERTIES.items():
        for text in properties.split() if layer.__name__ in owners.split() else ():
            key, kind = text.split(":")
            members[pascal_case(key)] = Member(f"layers.{layer.__name__}.{key}", f"get {kind}")
    name = manifest.layer_type(layer.__name__)
    subtypes[f"{name} : {base.__name__}"] = members
    return name


def _outline(members: dict[str, Member]) -> dict[str, list[str]]:
    return {name: [p.name for p in member.parameters] for name, member in members.items()}


def _own_members(layer: Any) -> dict[str, Member]:
    def method(name: str, returns: str) -> Member:
        path = f"layers.{layer.__name__}.{name}"
        return Member(path, returns, _parameters(path, layer.__name__, getattr(layer, name), True))

    members = {
        pascal_case(name): method(name, returns)
        for name, returns in _LAYER_METHODS.items()
        if hasattr(layer, name)
    }
    if layer is keras.layers.IntegerLookup:
        members["GetVocabulary"].returns = "long[]"
    if "Adapt" in members:
        members["Adapt"].parameters[0] = Parameter("data", "NDArray")
    call = method("call", "Tensor")
    if any(parameter.name not in ("training", "mask") for parameter in call.parameters[1:]):
        members["Apply"] = call
    return members
