"""The C# type of each of Keras's parameters, which carry no annotations.

The first of these decides: an entry for the member, an entry for the name, a suffix, the
default value. A parameter that none of them covers fails the update.
"""

import inspect
from typing import Any

_FUNCTION = "Func<Tensor, Tensor>"
_FUNCTION_OF_TWO = "Func<Tensor, Tensor, Tensor>"
_FUNCTION_OF_ALL = "Func<IReadOnlyList<Tensor>, Tensor>"
_NUMBERS = "IReadOnlyList<double>"


def _table(names_by_type: dict[str, str]) -> dict[str, str]:
    return {name: kind for kind, names in names_by_type.items() for name in names.split()}


_BY_MEMBER = _table(
    {
        "Tensor": """batch_normalization.offset repeat.repeats searchsorted.values digitize.bins
            scale_and_translate.translation beta.alpha beta.beta gamma.alpha arange.start
            linspace.start logspace.start geomspace.start full.fill_value full_like.fill_value
            select.default unique.fill_value take.indices RMSNormalization.x
            crop.top crop.left pad.top pad.left""",
        "Tensors": """stack.x concatenate.xs column_stack.xs dstack.xs hstack.xs vstack.xs
            fft.x fft2.x ifft2.x irfft.x istft.x AdditiveAttention.inputs Attention.inputs
            AdditiveAttention.mask Attention.mask jvp.primals jvp.tangents""",
        "Dims": """tile.repeats resize.size Reshape.target_shape Permute.dims transpose.axes
            scale_and_translate.output_shape fold.output_size""",
        "Ints": """MultiHeadAttention.output_shape GroupedQueryAttention.output_shape
            fold.padding unfold.padding""",
        "Paddings": """ZeroPadding1D.padding ZeroPadding2D.padding ZeroPadding3D.padding
            tensordot.axes""",
        "Floats": """RandomErasing.scale Rescaling.scale Rescaling.offset Mosaic.offset
            Normalization.mean Normalization.variance RandomGaussianBlur.sigma
            gaussian_blur.sigma RandomErasing.fill_value CategoricalFocalCrossentropy.alpha
            SparseCategoricalFocalCrossentropy.alpha categorical_focal_crossentropy.alpha
            MelSpectrogram.top_db AdamW.weight_decay Muon.weight_decay""",
        "double": """RandAugment.factor AugMix.factor ReduceLROnPlateau.factor kaiser.beta
            OrthogonalRegularizer.factor dot_product_attention.scale Masking.mask_value
            psnr.max_val threshold.default_value RandomUniform.minval RandomUniform.maxval
            RandomGrayscale.factor RandomPerspective.factor""",
        "int": """RandomPosterization.factor unique.size map_coordinates.order normalize.order
            randint.minval randint.maxval UpSampling1D.size bartlett.x blackman.x hamming.x
            hanning.x kaiser.x pad_sequences.maxlen""",
        "long": "IntegerLookup.mask_token IntegerLookup.oov_token",
        "string": "StringLookup.mask_token convert_format.source convert_format.target",
        "IntOrString": "Hashing.mask_value norm.ord",
        "NDArray": "Embedding.weights ReversibleEmbedding.weights to_categorical.x",
        "Shape": """Input.shape InputLayer.shape Lambda.output_shape EinsumDense.output_shape""",
        "IReadOnlyList<IReadOnlyList<int>>": "pad_sequences.sequences",
        _NUMBERS: """PiecewiseConstantDecay.values AUC.thresholds encode_box_to_deltas.variance
            decode_deltas_to_boxes.variance""",
        "Model": "plot_model.model",
        "LabeledBoxes": "clip_to_image_size.bounding_boxes",
        _FUNCTION_OF_ALL: "jvp.fun",
        "OptimizerMap": "MultiOptimizer.optimizer_map",
        "Dictionary<string, Optimizer>": "OptimizerMap.optimizer_map",
        "Func<int, double, double>": "LearningRateScheduler.schedule",
        _FUNCTION: "map.f",
        _FUNCTION_OF_TWO: "associative_scan.f",
        "Func<Tensor, Tensor, (Tensor Carry, Tensor Output)>": "scan.f",
    }
)

_BY_NAME = _table(
    {
        "int": """N M axis1 axis2 batch_size beam_width block_size bottom_cropping bottom_padding
            class_id decay_steps ema_overwrite_frequency fft_length filters first_decay_steps
            frame_step gradient_accumulation_steps head_dim height ignore_class input_dim k
            key_dim kth left_cropping left_padding length lora_rank max_number max_tokens
            maximum_iterations maxlen n num num_bins num_classes num_heads num_key_value_heads
            num_labels num_query_heads num_samples num_segments num_tokens num_words output_dim
            output_sequence_length rank right_cropping right_padding sequence_length
            sequence_stride sliding_window steps target_height target_width top_cropping top_k
            top_padding units value_dim width lora_alpha""",
        "double": """adam_lr_ratio attn_logits_soft_cap b baseline base clipnorm clipvalue
            decay_rate global_clipnorm initial initial_learning_rate initial_value_threshold
            label_smoothing logit_soft_cap loss_scale_factor max_freq max_value min_delta neginf
            posinf precision rate rcond recall sensitivity specificity stddev threshold tol
            warmup_target weight_decay fill_value epsilon alpha""",
        "bool": "flash_attention ragged sparse training",
        "string": """average backup_dir bias_axes bounding_box_format cache_dir
            call_training_endpoint data_format embeddings_metadata equation file_hash filename
            filepath fname md5_hash method name origin pattern pooling subscripts reduction
            anchor_format box_format""",
        "Ints": """attention_axes axes axis destination dilation dilation_rate
            indices_or_sections kernel_size ngrams output_padding output_size pool_size salt
            shared_axes shift size source stride strides tile_grid_size""",
        "Dims": """input_axes newshape output_axes shape spatial_dims start_indices
            target_class_ids image_shape""",
        "Shape": "batch_shape input_shape noise_shape",
        "Paddings": "cropping pad_width",
        "Floats": "factor range thresholds value_range",
        _NUMBERS: "bin_boundaries boundaries idf_weights label_weights",
        "IntOrString": "save_freq update_freq",
        "DType": "dtype reverse_dtype vocabulary_dtype",
        "Activation": "activation recurrent_activation",
        "LearningRate": "learning_rate",
        "Vocabulary": "vocabulary",
        "Layer": "backward_layer cell layer",
        "IReadOnlyList<Layer>": "cells layers",
        "IReadOnlyList<string>": "exclude_layers",
        "Optimizer": "default_optimizer inner_optimizer",
        "Tensor": """attention_mask count_weights input_tensor key key_mask mask query_mask tensor
            value_mask""",
        "Tensors": "choicelist condlist initial_state loop_vars states",
        "Dictionary<string, double>": "renorm_clipping",
        "Dictionary<string, string>": "headers",
        _FUNCTION: "function",
        _FUNCTION_OF_TWO: "body_fun fn",
        _FUNCTION_OF_ALL: "cond",
        f"IReadOnlyList<{_FUNCTION_OF_ALL}>": "branches",
        "Func<IReadOnlyList<Tensor>, IReadOnlyList<Tensor>>": "body",
        "Func<Tensor>": "false_fn true_fn",
        "Action<int, Logs>": "on_epoch_begin on_epoch_end on_train_batch_begin on_train_batch_end",
        "Action<Logs>": "on_train_begin on_train_end",
    }
)

_BY_SUFFIX = {
    "_initializer": "Initializer",
    "_regularizer": "Regularizer",
    "_constraint": "Constraint",
    "_factor": "Floats",
}

# Strings for which None means something other than the default.
_OPTIONAL_STRINGS = {
    "class_aggregation",
    "classifier_activation",
    "merge_mode",
    "reduction",
    "scaling",
    "split",
    "standardize",
    "weights",
    "window",
}


def type_of(member: str, parameter: inspect.Parameter, computes: bool) -> str:
    """`computes` is true for an op or a layer's call, whose other arguments are tensors."""
    name, default = parameter.name, parameter.default
    if parameter.kind is parameter.VAR_POSITIONAL:
        return "*Tensors"
    if kind := _BY_MEMBER.get(f"{member}.{name}"):
        return kind
    if isinstance(default, bool):
        return "bool"
    if name in _OPTIONAL_STRINGS and isinstance(default, str):
        return "OptionalString"
    if name == "seed":
        return "Seed" if computes else "int"
    if name == "b" and default is parameter.empty:
        return "Tensor"
    suffixes = (kind for suffix, kind in _BY_SUFFIX.items() if name.endswith(suffix))
    if kind := _BY_NAME.get(name) or next(suffixes, None) or _by_default(default):
        return kind
    if computes:
        return "Tensor"
    raise LookupError(f"No rule gives a type to {member}'s {parameter}. Add one to {__name__}.")


def _by_default(default: Any) -> str | None:
    return {int: "int", float: "double", str: "string"}.get(type(default))


_SEVERAL_RESULTS = """array_split ctc_decode dsplit eig eigh fft fft2 histogram hsplit ifft2
    lu_factor meshgrid moments nonzero qr rfft scan shape slogdet split stft svd top_k unique
    unravel_index unstack vsplit while_loop"""

RESULTS = _table(
    {
        "Tensor[]": " ".join(f"ops.{name}" for name in _SEVERAL_RESULTS.split()),
        "(Tensor Y, Tensor Mean, Tensor Variance)": "ops.fused_batch_norm",
        "(Tensor Value, Tensor Tangent)": "ops.jvp",
        "LabeledBoxes": "utils.bounding_boxes.clip_to_image_size",
        "void": "utils.plot_model",
        "NDArray": "ops.convert_to_numpy utils.to_categorical utils.pad_sequences",
        "DType": "ops.dtype",
        "bool": "ops.is_tensor",
        "int": "ops.ndim",
        "string": "utils.get_file",
        "string[]": "datasets.reuters.get_label_names",
        "RaggedSplits": "datasets.imdb.load_data datasets.reuters.load_data",
        "IReadOnlyDictionary<string, int>": """datasets.imdb.get_word_index
            datasets.reuters.get_word_index""",
        "(string Id, string Label, double Score)[][]": """
            applications.imagenet_utils.decode_predictions""",
    }
)
