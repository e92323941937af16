"""The models that tests/dotnet/serving loads, and Python's predictions for them."""

import shutil
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import keras_compat as kc

RANDOM = np.random.default_rng(0)
tf1 = tf.compat.v1


def record(folder, name, model, *inputs):
    """The inputs (x0, x1, ...) and Python's predictions (y0, y1, ...), as Keras 2's are kept."""
    given = [tf.constant(x) for x in inputs]
    outputs = keras.tree.flatten(model(given if len(given) > 1 else given[0]))
    arrays = {f"x{i}": x for i, x in enumerate(inputs)}
    np.savez(folder / f"{name}.npz", **arrays, **{f"y{i}": y for i, y in enumerate(outputs)})


def export_both(model, path, **options):
    for target in (path, path.with_suffix(".onnx")):
        kc.adopt(model).export(target, **options)


def noise(*shape):
    return RANDOM.normal(size=shape).astype("float32")


def write_keras_files(folder):
    layers = keras.layers
    dense = keras.Sequential(
        [keras.Input((4,), name="row"), layers.Dense(5, "tanh"), layers.Dense(3, name="score")]
    )
    record(folder, "dense", dense, noise(7, 4))
    dense.save(folder / "dense.keras")
    dense.save(folder / "dense.h5")
    (folder / "dense.json").write_text(dense.to_json())
    dense.save_weights(folder / "dense.weights.h5")
    dense.export(str(folder / "stock"), verbose=False)
    export_both(dense, folder / "dense", class_names=["cat", "é", '"'])

    # Neither the inputs nor the outputs are in alphabetical order.
    right, left = keras.Input((2,), name="right-1"), keras.Input((2,), name="left")
    joined = layers.Concatenate()([right, left])
    heads = [layers.Dense(1, name="price")(joined), layers.Dense(3, name="kind")(joined)]
    pair = keras.Model([right, left], heads)
    record(folder, "pair", pair, noise(5, 2), noise(5, 2))
    export_both(pair, folder / "pair")

    blocks = [layers.Conv2D(8, 3), layers.BatchNormalization(), layers.ReLU(), layers.Flatten()]
    convolutional = keras.Sequential(
        [keras.Input((12, 12, 1)), *blocks, layers.Dense(4), layers.LayerNormalization()]
    )
    blocks[1].set_weights([RANDOM.uniform(0.5, 1.5, 8) for _ in range(4)])
    record(folder, "convolutional", convolutional, noise(64, 12, 12, 1))
    export_both(convolutional, folder / "convolutional")

    vectorize = layers.TextVectorization(vocabulary=["red", "fish", "é"], output_sequence_length=4)
    text = keras.Sequential(
        [keras.Input((), dtype="string"), vectorize, layers.Embedding(5, 2), layers.Flatten()]
    )
    record(folder, "text", text, np.array(["Red cat fish", "", "é " + "fish " * 20]))
    kc.adopt(text).export(folder / "text")


def save_functions(folder, module=None, **signatures):
    tf.saved_model.save(module or tf.Module(), str(folder), signatures)


def traced(function, shape, dtype=tf.float32, names="x", **options):
    specs = [tf.TensorSpec(shape, dtype, name) for name in names]
    return tf.function(function, autograph=False, **options).get_concrete_function(*specs)


def write_tensorflow_folders(folder):
    module = tf.Module()
    module.scale = tf.Variable(2.0)
    save_functions(
        folder / "signatures",
        module,
        scale=traced(lambda x: {"y": x * module.scale}, None),
        subtract=traced(lambda a, b: {"difference": a - b}, [None], names="ab"),
        compiled=traced(lambda x: {"y": x * module.scale}, [None], jit_compile=True),
        shout=traced(lambda x: {"loud": tf.strings.upper(x), "same": x}, [None], tf.string),
        narrow=traced(lambda x: {"b": tf.cast(x, tf.bfloat16), "c": tf.complex(x, -x)}, [None]),
    )
    module.total = tf.Variable(0.0)
    count = traced(lambda x: {"total": module.total.assign_add(tf.reduce_sum(x))}, [None])
    save_functions(folder / "counter", module, serving_default=count)
    slow = traced(lambda x: {"y": tf.while_loop(lambda y: y > 0, lambda y: [y + 1], [x])[0]}, [])
    save_functions(folder / "endless", serving_default=slow)
    reader = traced(lambda x: {"text": tf.io.read_file(x)}, [], tf.string)
    save_functions(folder / "reader", serving_default=reader)

    with tf.Graph().as_default(), tf1.Session() as session:
        x = tf1.placeholder(tf.float32, [])
        negative, positive = tf.raw_ops.Switch(data=x, pred=x > 0)
        y = tf.raw_ops.Merge(inputs=[-negative, positive + 0.5]).output
        tf1.saved_model.simple_save(session, str(folder / "tf1"), {"x": x}, {"y": y})


def write_bytes_folder(folder):
    def parse(x):
        return tf.io.parse_example(x, {"size": tf.io.FixedLenFeature([], tf.float32)})

    save_functions(
        folder / "bytes",
        encode=traced(lambda x: {"png": tf.io.encode_png(x)}, [None, None, 3], tf.uint8),
        decode=traced(lambda x: {"pixels": tf.io.decode_png(x[0])}, [1], tf.string),
        parse=traced(parse, [None], tf.string),
    )
    example = tf.train.Example()
    example.features.feature["size"].float_list.value.append(-1.5)
    (folder / "example.bin").write_bytes(example.SerializeToString())


def write_tensorflow_1_folder(folder, use_resource):
    words = folder.with_suffix(".txt")
    words.write_text("red\nfish\n")
    signature = tf1.saved_model.predict_signature_def
    with tf.Graph().as_default(), tf1.Session() as session:
        x, word = tf1.placeholder(tf.float32, [None]), tf1.placeholder(tf.string, [None])
        scale, total = (tf1.Variable(value, use_resource=use_resource) for value in (2.0, 0.0))
        lines = tf.lookup.TextFileInitializer(str(words), tf.string, -2, tf.int64, -1)
        number = tf.lookup.StaticHashTable(lines, -1).lookup(word)
        counted = tf.convert_to_tensor(total.assign_add(tf.reduce_sum(x)))
        signatures = {
            "serving_default": signature({"x": x}, {"y": x * scale}),
            "count": signature({"x": x}, {"total": counted}),
            "lookup": signature({"word": word}, {"number": number}),
        }
        session.run(tf1.global_variables_initializer())
        builder = tf1.saved_model.Builder(str(folder))
        assets = tf1.get_collection(tf1.GraphKeys.ASSET_FILEPATHS)
        builder.add_meta_graph_and_variables(
            session, ["serve"], signatures, assets, main_op=tf1.tables_initializer()
        )
        builder.save()
    words.unlink()


def write_frozen_graphs(folder):
    weights = keras.saving.load_model(folder / "dense.keras").get_weights()
    with tf.Graph().as_default() as graph:
        row = tf1.placeholder(tf.float32, [None, 4], "row")
        tf.add(tf.tanh(row @ weights[0] + weights[1]) @ weights[2], weights[3], "score")
    (folder / "frozen_dense.pb").write_bytes(graph.as_graph_def().SerializeToString())

    with tf.Graph().as_default() as graph:
        a, b = (tf1.placeholder(tf.float32, [None], name) for name in "ab")
        with tf1.colocate_with(tf.io.read_file("unused")), tf.device("/gpu:3"):
            tf.subtract(a, b, "less")
        tf.split(tf.multiply(a, 2.0, "doubled"), 2, name="halves")
        tf.multiply(a, tf1.Variable(1.0, name="weight"), "unfrozen")
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["red"], [4]), 0)
        tf.identity(table.lookup(tf1.placeholder(tf.string, [None], "word")), "number")
        tf1.tables_initializer()
    (folder / "frozen_fork.pb").write_bytes(graph.as_graph_def().SerializeToString())


def write(folder):
    keras.utils.set_random_seed(0)
    write_keras_files(folder)
    write_tensorflow_folders(folder)
    write_bytes_folder(folder)
    write_tensorflow_1_folder(folder / "tf1_reference", use_resource=False)
    write_tensorflow_1_folder(folder / "tf1_resource", use_resource=True)
    write_frozen_graphs(folder)
    shutil.copytree(
        Path(__file__).parents[1] / "fixtures/release-0.1/ordered_export", folder / "old"
    )
