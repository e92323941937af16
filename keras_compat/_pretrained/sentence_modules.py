"""The steps that a sentence-transformers repository lists after its encoder."""

from dataclasses import dataclass

from keras import KerasTensor, layers, ops

from keras_compat._pretrained import blocks, pooling
from keras_compat._pretrained.repository import Repository
from keras_compat._pretrained.settings import Settings, read_json
from keras_compat._pretrained.weights import Weights, open_weights

# Each mode, and the flag that older repositories set for it. Flagged modes join in this order.
_POOLINGS = {
    "cls": (pooling.first, "cls_token"),
    "max": (pooling.maximum, "max_tokens"),
    "mean": (pooling.mean, "mean_tokens"),
    "mean_sqrt_len_tokens": (pooling.sum_over_root, "mean_sqrt_len_tokens"),
    "weightedmean": (pooling.mean_by_position, "weightedmean_tokens"),
    "lasttoken": (pooling.last, "lasttoken"),
}
_ACTIVATIONS = {
    "torch.nn.modules.linear.Identity": None,
    **{
        f"torch.nn.modules.activation.{name}": name.lower()
        for name in ("Tanh", "ReLU", "GELU", "SiLU", "Sigmoid")
    },
}
_ENCODER_FILES = ("bert", "roberta", "distilbert", "xlm-roberta")


@dataclass(frozen=True)
class Modules:
    """What modules.json lists. Without that file there is only an encoder.

    Attributes:
        encoder_folder: Empty, or ending in a slash, as each folder here is.
        encoder: The settings of the first module.
        overall: The settings of the whole model.
        steps: The kind and the folder of each later module. The first one pools.
    """

    repository: Repository
    encoder_folder: str
    encoder: Settings
    overall: Settings
    steps: tuple[tuple[str, str], ...] = ()

    @property
    def prompt(self) -> str:
        return self.overall.section("prompts").get(self.overall.get("default_prompt_name", ""), "")

    def embed(self, tokens: KerasTensor, mask: KerasTensor) -> KerasTensor:
        x = self._pool(self.repository.settings(f"{self.steps[0][1]}config.json"), tokens, mask)
        for index, (kind, folder) in enumerate(self.steps[1:], 2):
            x = self._apply(kind, folder, f"module_{index}", x)
        return (
            x[:, : self.overall.count("truncate_dim", 1)] if "truncate_dim" in self.overall else x
        )

    def _apply(self, kind: str, folder: str, name: str, x: KerasTensor) -> KerasTensor:
        config = self.repository.settings(f"{folder}config.json", optional=kind == "Normalize")
        config.require("module_input_name", "sentence_embedding")
        config.require("module_output_name", "sentence_embedding")
        if kind == "Normalize":
            return layers.UnitNormalization()(x)
        if kind == "Dropout":
            return x
        with open_weights(self.repository, folder, under=f"{name}.") as weights:
            if kind == "LayerNorm":
                return blocks.layer_norm(weights, f"{name}.norm", x, 1e-5)
            return _dense(config, weights, name, x)

    def _pool(self, config: Settings, tokens: KerasTensor, mask: KerasTensor) -> KerasTensor:
        if self.prompt:
            config.require("include_prompt", True)
        flagged = [m for m, (_, flag) in _POOLINGS.items() if config.get(f"pooling_mode_{flag}", 0)]
        modes = config.values.get("pooling_mode") or flagged or "mean"
        modes = modes if isinstance(modes, list) else [modes]
        if any(mode not in list(_POOLINGS) for mode in modes):
            config.refuse("pooling_mode", f"Supported: {', '.join(_POOLINGS)}.")
        vectors = [_POOLINGS[mode][0](tokens, mask) for mode in modes]
        return ops.concatenate(vectors, axis=-1) if len(vectors) > 1 else vectors[0]


def read(repository: Repository) -> Modules:
    source = repository.source("modules.json")
    if not (path := repository.find("modules.json")):
        return Modules(repository, "", Settings({}, source), Settings({}, source))
    listed = read_json(path, source)
    if not isinstance(listed, list) or not listed:
        raise ValueError(f"{source} must hold a list of modules.")
    steps = [_step(Settings(module, source), index) for index, module in enumerate(listed)]
    folder = steps[0][1]
    files = [f"{folder}sentence_{family}_config.json" for family in _ENCODER_FILES]
    encoder = repository.settings(next(filter(repository.find, files), files[0]), optional=True)
    encoder.require(
        "transformer_task", "feature-extraction" if steps[1:] else "sequence-classification"
    )
    encoder.require("module_output_name", "token_embeddings" if steps[1:] else "scores")
    for setting in ("model", "tokenizer", "config", "processor", "processing"):
        encoder.require(f"{setting}_args", {})
        encoder.require(f"{setting}_kwargs", {})
    overall = repository.settings("config_sentence_transformers.json", optional=True)
    return Modules(repository, folder, encoder, overall, tuple(steps[1:]))


def _step(module: Settings, index: int) -> tuple[str, str]:
    package, _, kind = module.get("type", "").rpartition(".")
    expected = [["Transformer"], ["Pooling"], ["Dense", "Normalize", "LayerNorm", "Dropout"]][
        min(index, 2)
    ]
    if package.partition(".")[0] != "sentence_transformers" or kind not in expected:
        module.refuse(
            "type", f"Module {index} must be sentence-transformers' {'/'.join(expected)}."
        )
    folder = module.get("path", "").rstrip("/")
    return kind, folder and f"{folder}/"


def _dense(config: Settings, weights: Weights, name: str, x: KerasTensor) -> KerasTensor:
    default = "torch.nn.modules.activation.Tanh"
    activation = config.choose("activation_function", default, _ACTIVATIONS)
    y = blocks.dense(weights, f"{name}.linear", x, activation, bias=config.get("bias", True))
    if not config.get("use_residual", False):
        return y
    return y + (
        x if x.shape == y.shape else blocks.dense(weights, f"{name}.residual", x, bias=False)
    )
