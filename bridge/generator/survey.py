"""Reads the installed Keras, and says what the manifest would hold for it."""

import inspect
from collections.abc import Iterable
from types import ModuleType
from typing import Any

import keras

import keras_compat as kc
from bridge.generator import model, typing_rules
from bridge.generator.model import Classes, Member, Parameter

_OTHER_BACKEND = "It needs another backend than TensorFlow."
_TRANSFORM = "It transforms Python functions. Use GradientTape, or Gradients.Register."
UNBOUND = {
    "layers.FlaxLayer": _OTHER_BACKEND,
    "layers.JaxLayer": _OTHER_BACKEND,
    "layers.TorchModuleWrapper": _OTHER_BACKEND,
    "layers.InputSpec": "It is not a layer. Check shapes in Build.",
    "layers.Wrapper": "An abstract base. A C# layer wraps another by holding it in a field.",
    "optimizers.Optimizer": "An abstract base. Write an update with Variable.AssignSub.",
    "callbacks.CallbackList": "Fit makes it from its list of callbacks.",
    "callbacks.OrbaxCheckpoint": "It needs Orbax, which brings JAX. Use ModelCheckpoint.",
    "ops.custom_gradient": _TRANSFORM,
    "ops.get_item": "Use the tensor's indexer.",
    "ops.grad": _TRANSFORM,
    "ops.jvp": _TRANSFORM,
    "ops.vectorize": "It transforms a Python function. Use Ops.VectorizedMap.",
    "layers.Lambda(mask)": "Derive from Layer for control over masks.",
    "layers.Lambda(arguments)": "A C# delegate captures its arguments.",
    "layers.Bidirectional(weights)": "Keras ignores it. Use SetWeights.",
    "ops.linspace(retstep)": "It changes the type of the result.",
    **{
        f"layers.{name}(quantization_config)": "Quantization configs are not bound."
        for name in ("Dense", "EinsumDense", "Embedding")
    },
}

# These are written by hand, since C# derives from them or makes them from a delegate.
_BASES = {"Layer", "Loss", "Metric", "Callback", "Initializer", "Regularizer", "Constraint"}
_BASES |= {"LearningRateSchedule"}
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
    "Ops.Random": ("random", "Tensor"),  # a top-level Random would clash with System.Random
}
_UTILS = ("get_file", "normalize", "pad_sequences", "to_categorical")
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
_HIDDEN_IN_KWARGS = [
    Parameter("name", "string", "None"),
    Parameter("dtype", "DTypePolicy", "None"),
    Parameter("trainable", "bool", "True"),
    Parameter("activity_regularizer", "Regularizer", "None"),
]


def survey() -> dict[str, Classes]:
    """Manifest file → C# class → member."""
    subtypes: Classes = {}
    factories = {
        name: _members(module, returns, subtypes) for name, (module, returns) in _FAMILIES.items()
    }
    factories["Utils"] = _members("utils", "Tensor", subtypes, _UTILS)
    factories["Applications"]["DecodePredictions"] = _member(
        "applications.imagenet_utils.decode_predictions", "Tensor"
    )
    factories["Applications.PreprocessInput"] = {
        model.pascal_case(name): _member(f"applications.{name}.preprocess_input", "Tensor")
        for name in _submodules(keras.applications)
    }
    for name in _submodules(keras.datasets):
        members = _members(f"datasets.{name}", "Splits", subtypes)
        factories[f"Datasets.{model.pascal_case(name)}"] = members
    files: dict[str, Classes] = {model.SUBTYPES: dict(sorted(subtypes.items()))}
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
            members[model.pascal_case(name)] = Member(path, "", [], model.pascal_case(own_name))
            continue
        kind = returns if name[0].isupper() or returns == "Splits" else "Tensor"
        if name in _OWN_TYPES:
            kind, subtypes[f"{name} : Handle"] = name, {}
        elif inspect.isclass(target) and issubclass(target, keras.Layer):
            kind = _layer_subtype(target, subtypes)
        members[model.pascal_case(name)] = _member(path, "Tensor" if name == "Input" else kind)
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
        if "kwargs" in inspect.signature(target.__init__).parameters and name != "InputLayer":
            present = {parameter.name for parameter in parameters}
            parameters += [p for p in _HIDDEN_IN_KWARGS if p.name not in present]
    return Member(path, typing_rules.RESULTS.get(path, returns), parameters)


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
    """The most general public class that has the same members of its own, if it has any."""
    if not (members := _own_members(layer)):
        return "Layer"
    public = [base for base in layer.__mro__ if base in vars(keras.layers).values()]
    owner = [base for base in public if _outline(_own_members(base)) == _outline(members)][-1]
    subtypes[f"{owner.__name__} : Layer"] = _own_members(owner)
    return owner.__name__


def _outline(members: dict[str, Member]) -> dict[str, list[str]]:
    return {name: [p.name for p in member.parameters] for name, member in members.items()}


def _own_members(layer: Any) -> dict[str, Member]:
    def method(name: str, returns: str) -> Member:
        path = f"layers.{layer.__name__}.{name}"
        return Member(path, returns, _parameters(path, layer.__name__, getattr(layer, name), True))

    members = {
        model.pascal_case(name): method(name, returns)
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
