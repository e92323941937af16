"""Arguments for each generated member, where a parameter's type is not enough to choose one."""

from dataclasses import dataclass

import keras
import numpy as np


@dataclass(frozen=True)
class Code:
    """A value that is written differently in the two languages."""

    python: str
    csharp: str


def array(name):
    return Code(f"A['{name}']", f'A["{name}"]')


def _arrays():
    random = np.random.default_rng(0)

    def floats(*shape):
        return random.uniform(0.1, 0.9, shape).astype("float32")

    square = floats(3, 3)
    return {
        "matrix": floats(3, 3),
        "definite": square @ square.T + np.eye(3, dtype="float32"),
        "vector": np.sort(floats(3)),
        "pairs": floats(3, 2),
        "state": floats(3, 2),
        "signal": floats(2, 4096),
        "sequence": floats(2, 6, 4),
        "image": floats(4, 12, 12, 3),
        "image4": floats(1, 4, 4, 4),
        "volume": floats(2, 6, 6, 6, 2),
        "movie": floats(1, 2, 4, 4, 4, 2),
        "kernel": floats(2, 2, 3, 3),
        "pointwise": floats(1, 1, 9, 2),
        "transform": floats(4, 8),
        "corners": floats(4, 4, 2) * 10,
        "ints": np.array([0, 2, 1], "int32"),
        "sorted": np.array([0, 0, 1], "int32"),
        "column": np.array([[0], [2], [1]], "int32"),
        "places": np.array([[0, 1, 2]] * 3, "int32"),
        "labels": np.array([[1, 2], [2, 1]], "int32"),
        "lengths": np.array([2, 2], "int32"),
        "flags": floats(3, 3) > 0.5,
        "complex": floats(3) + 1j * floats(3).astype("float64"),
        "boxes": np.sort(floats(3, 3, 4) * 12),
        "words": np.array(["red fish", "cat", "red"]),
    }


ARRAYS = _arrays()
(matrix, definite, vector, pairs, state, signal, sequence, image, image4, volume, movie) = map(
    array, list(ARRAYS)[:11]
)
ints, flags, words = array("ints"), array("flags"), array("words")
boxes = array("boxes")
DENSE = Code("keras.layers.Dense(2)", "Layers.Dense(2)")
CELL = Code("keras.layers.GRUCell(2)", "Layers.GRUCell(2)")
SGD = Code("keras.optimizers.SGD()", "Optimizers.SGD()")
SQUARE = Code("lambda x: x * x", "x => x * x")
ADD = Code("lambda a, b: a + b", "(a, b) => a + b")

BY_TYPE = {
    "int": 2,
    "double": 0.5,
    "Floats": 0.5,
    "Ints": 2,
    "Dims": [3, 3],
    "Tensor": matrix,
    "Tensors": [matrix, definite],
    "*Tensors": [matrix, definite],
    "Activation": "relu",
    "Layer": DENSE,
    "Optimizer": SGD,
    "DType": "float64",
    "Func<Tensor, Tensor>": SQUARE,
    "Func<Tensor, Tensor, Tensor>": ADD,
}


def table(rows):
    return {name: value for names, value in rows.items() for name in names.split()}


# By Python name. A tuple fills the required parameters in order; a dict sets them by name.
ARGUMENTS = table(
    {
        "Input InputLayer": {"shape": [3]},
        "TFSMLayer": ("exported",),
        "EinsumDense": ("ab,bc->ac", [2]),
        "Dot": (1,),
        "GroupNormalization": {"groups": 3},
        "CategoryEncoding": {"num_tokens": 3},
        "Discretization": {"bin_boundaries": [0.3, 0.6]},
        "IntegerLookup": {"vocabulary": [2, 1]},
        "StringLookup TextVectorization": {"vocabulary": ["red", "fish"]},
        "Normalization": {"mean": 0.5, "variance": 4.0},
        "Pipeline": ([DENSE],),
        "Permute": ([2, 1],),
        "Reshape": ([-1, 1],),
        "Bidirectional": (Code("keras.layers.LSTM(2)", "Layers.LSTM(2)"),),
        "RNN": (CELL,),
        "StackedRNNCells": ([CELL],),
        "RandomPosterization": (4,),
        "RandomColorJitter": {"hue_factor": 0.2, "brightness_factor": [-0.1, 0.2]},
        "IoU OneHotIoU": (2, [0, 1]),
        "Precision": {"thresholds": [0.25, 0.5]},
        "AUC": {"thresholds": [0.25, 0.5]},
        "OptimizerMap": {},
        "MultiOptimizer": (
            Code(
                f"keras.optimizers.OptimizerMap({SGD.python})",
                f"Optimizers.OptimizerMap({SGD.csharp})",
            ),
        ),
        "PiecewiseConstantDecay": ([10.0], [0.1, 0.01]),
        "BackupAndRestore": ("backup",),
        "CSVLogger": ("log.csv",),
        "ModelCheckpoint": ("best.keras",),
        "LearningRateScheduler": (Code("lambda epoch, rate: rate", "(epoch, rate) => rate"),),
        "cholesky cholesky_inverse eigh logdet": (definite,),
        "cond": (
            Code("False", "(Tensor)1 < 0"),
            Code("lambda: 1.0", "() => 1.0"),
            Code("lambda: 2.0", "() => 2.0"),
        ),
        "fori_loop": (0, 3, ADD, 1),
        "scan": {
            "f": Code("lambda c, x: (c + x, c + x)", "(c, x) => (c + x, c + x)"),
            "init": vector,
            "xs": matrix,
        },
        "switch": (0, [Code("lambda a, b: a * b", "v => v[0] * v[1]")], [matrix, definite]),
        "while_loop": (
            Code("lambda a, b: a < 5", "v => v[0] < 5"),
            Code("lambda a, b: [a + b, b]", "v => [v[0] + v[1], v[1]]"),
            [0, 2],
        ),
        "scatter": (array("column"), vector, [3]),
        "scatter_update": (vector, array("column"), vector),
        "slice": (matrix, [0, 1], [2, 2]),
        "slice_update": (matrix, [0, 1], pairs),
        "rearrange": (matrix, "a b -> b a"),
        "einsum": ("ab,bc->ac", [matrix, definite]),
        "MeanMetricWrapper": (Code("keras.ops.add", "Ops.Add"),),
        "SeedGenerator": {"name": "mine"},
        "to_categorical": {"x": Code("A['ints'].numpy()", ints.csharp), "num_classes": 3},
        "in_top_k": (ints, matrix, 2),
        "istft": ([matrix, definite], 4, 2, 4),
        "stft": (signal, 64, 32, 64),
        "segment_max segment_min segment_prod segment_sum": (matrix, array("sorted")),
        "view_as_complex": (pairs,),
        "view_as_real": (array("complex"),),
        "adaptive_average_pool adaptive_max_pool average_pool max_pool": (image, 2),
        "space_to_depth unfold extract_patches": (image, 2),
        "depth_to_space": (image4, 2),
        "fold": (Code("keras.ops.ones((1, 4, 4))", "Ops.Ones((1, 4, 4))"), [3, 3], 2),
        "batch_normalization": (matrix, vector, vector, 1),
        "fused_batch_norm": (image, vector, vector),
        "conv conv_transpose depthwise_conv": (image, array("kernel")),
        "separable_conv": (image, array("kernel"), array("pointwise")),
        "ctc_decode": (sequence, array("lengths")),
        "ctc_loss": (array("labels"), sequence, array("lengths"), array("lengths")),
        "dot_product_attention": (image4, image4, image4),
        "glu": (pairs,),
        "moments expand_dims": (matrix, 1),
        "multi_hot": {"inputs": ints, "num_classes": 3},
        "one_hot": (ints, 3),
        "sparse_categorical_crossentropy sparse_categorical_accuracy": (ints, matrix),
        "sparse_top_k_categorical_accuracy": (ints, matrix),
        "arange": (5,),
        "geomspace linspace logspace": (1.0, 2.0),
        "full": ([2, 3], 0.5),
        "full_like percentile quantile nanpercentile nanquantile": (matrix, 0.5),
        "bincount bitwise_invert bitwise_not": (ints,),
        "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift": (ints, ints),
        "left_shift right_shift gcd lcm": (ints, ints),
        "ldexp take": (matrix, ints),
        "take_along_axis": {"x": matrix, "indices": array("places"), "axis": 1},
        "correlate digitize searchsorted": (vector, vector),
        "histogram vander": (vector,),
        "meshgrid": ([vector, vector],),
        "array_split split hsplit vsplit": (matrix, 3),
        "dsplit": (sequence, 2),
        "moveaxis swapaxes": (matrix, 0, 1),
        "pad": (matrix, Code("((1, 0), (0, 2))", "((1, 0), (0, 2))")),
        "repeat": (matrix, 2),
        "select": ([flags], [matrix]),
        "where": {"condition": flags, "x1": matrix, "x2": 0.0},
        "unravel_index": (ints, [3, 3]),
        "affine_transform": (image, array("transform")),
        "crop_images": {
            "images": image,
            "top_cropping": 1,
            "left_cropping": 1,
            "target_height": 4,
            "target_width": 4,
        },
        "pad_images": {
            "images": image,
            "top_padding": 1,
            "left_padding": 1,
            "target_height": 14,
            "target_width": 14,
        },
        "elastic_transform gaussian_blur hsv_to_rgb rgb_to_grayscale rgb_to_hsv": (image,),
        "sobel_edges preprocess_input": (image,),
        "extract_patches_3d": (volume, 2),
        "map_coordinates": (matrix, Code("keras.ops.ones((2, 3))", "Ops.Ones((2, 3))"), 1),
        "perspective_transform": (image, array("corners"), array("corners")),
        "reconstruct_patches": (image4, 2),
        "resize": (image, [6, 6]),
        "scale_and_translate": (
            matrix,
            [5, 5],
            Code("keras.ops.ones(2)", "Ops.Ones(2)"),
            Code("keras.ops.ones(2)", "Ops.Ones(2)"),
            [0, 1],
            "linear",
        ),
        "jvp": (Code("lambda a, b: a * b", "v => v[0] * v[1]"), [matrix, definite], [definite] * 2),
        "bounding_boxes.affine_transform": (boxes, *[vector] * 6, 12, 12),
        "bounding_boxes.pad": (boxes, vector, vector),
        "crop": (boxes, vector, vector, 8, 8),
        "clip_to_image_size": {
            "bounding_boxes": Code(
                "{'boxes': A['boxes'], 'labels': A['matrix']}",
                f"new({boxes.csharp}, {matrix.csharp})",
            ),
            "height": 5,
            "width": 6,
        },
        "compute_ciou compute_iou": (boxes, boxes, "xyxy"),
        "convert_format": (boxes, "xyxy", "center_xywh"),
        "decode_deltas_to_boxes encode_box_to_deltas": (boxes, boxes, "xywh", "xyxy"),
        "ssim": (image, image),
        "randint": ([3, 3], 0, 9),
        "binomial": ([3, 3], 9.0, 0.5),
        "pad_sequences": (Code("[[1, 2], [3]]", "[[1, 2], [3]]"),),
    }
)

_IMAGE_LAYERS = """AugMix AutoContrast CenterCrop ContrastLimitedAdaptiveHistogramEqualization
    CutMix Equalization MaxNumBoundingBoxes MixUp Mosaic RandAugment Resizing Solarization"""

# The arguments of a layer's Apply, where its name does not give them.
INPUTS = table(
    {
        _IMAGE_LAYERS: [image],
        "Add Average Concatenate Dot Maximum Minimum Multiply Subtract": [[matrix, definite]],
        "AdditiveAttention Attention": [[sequence, sequence]],
        "GroupedQueryAttention MultiHeadAttention": [sequence, sequence],
        "Bidirectional GRU LSTM RNN SimpleRNN Permute TimeDistributed": [sequence],
        "GRUCell SimpleRNNCell StackedRNNCells": [matrix, [state]],
        "LSTMCell": [matrix, [state, state]],
        "CategoryEncoding Hashing IntegerLookup": [ints],
        "Embedding ReversibleEmbedding": [array("sorted")],
        "HashedCrossing": [[ints, ints]],
        "StringLookup TextVectorization": [words],
        "MelSpectrogram": [signal],
        "STFTSpectrogram": [
            Code("A['signal'][..., None]", 'A["signal"][Slice.Ellipsis, Slice.NewAxis]')
        ],
        "ConvLSTM1D": [image],
        "ConvLSTM2D": [volume],
        "ConvLSTM3D": [movie],
    }
)


def layer_inputs(name):
    by_rank = {"1D": sequence, "2D": image, "3D": volume, "Random": image}
    return INPUTS.get(name) or [next((x for part, x in by_rank.items() if part in name), matrix)]


def arguments(member):
    name = member.python.rpartition(".")[2]
    name = (
        getattr(keras.layers, name).__name__
        if member.alias_of and "layers" in member.python
        else name
    )
    required = [p for p in member.parameters if p.default is None]
    given = ARGUMENTS.get(member.python.partition(".")[2], ARGUMENTS.get(name, {}))
    if isinstance(given, tuple):
        given = dict(zip((p.name for p in required), given, strict=True))
    return name, {p.name: BY_TYPE.get(p.type) for p in required} | given
