"""The cases in tests/dotnet/serving, on files that stock Keras, Keras 2 and TensorFlow wrote."""

import ctypes
import re
import shutil
from pathlib import Path

import keras
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

import keras_compat as kc
from keras_compat.files import saved_model
from tests.bridge_tests import dotnet
from tests.file_tests.keras2_files import keras2_files as keras2_files

WHEEL = Path(tf.__file__).parent
SOURCES = dotnet.ROOT / "bridge/dotnet/Serving"
RANDOM = np.random.default_rng(0)


def record(folder, name, model, *inputs):
    """The inputs (x0, x1, ...) and Python's predictions (y0, y1, ...), as Keras 2's are kept."""
    given = [tf.constant(x) for x in inputs]
    outputs = keras.tree.flatten(model(given if len(given) > 1 else given[0]))
    arrays = {f"x{i}": x for i, x in enumerate(inputs)}
    np.savez(folder / f"{name}.npz", **arrays, **{f"y{i}": y for i, y in enumerate(outputs)})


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
    kc.adopt(dense).export(folder / "dense")

    # Neither the inputs nor the outputs are in alphabetical order.
    right, left = keras.Input((2,), name="right-1"), keras.Input((2,), name="left")
    joined = layers.Concatenate()([right, left])
    heads = [layers.Dense(1, name="price")(joined), layers.Dense(3, name="kind")(joined)]
    pair = keras.Model([right, left], heads)
    record(folder, "pair", pair, noise(5, 2), noise(5, 2))
    kc.adopt(pair).export(folder / "pair")

    blocks = [layers.Conv2D(8, 3), layers.BatchNormalization(), layers.ReLU(), layers.Flatten()]
    convolutional = keras.Sequential(
        [keras.Input((12, 12, 1)), *blocks, layers.Dense(4), layers.LayerNormalization()]
    )
    blocks[1].set_weights([RANDOM.uniform(0.5, 1.5, 8) for _ in range(4)])
    record(folder, "convolutional", convolutional, noise(64, 12, 12, 1))
    kc.adopt(convolutional).export(folder / "convolutional")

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

    tf1 = tf.compat.v1
    with tf.Graph().as_default(), tf1.Session() as session:
        x = tf1.placeholder(tf.float32, [])
        negative, positive = tf.raw_ops.Switch(data=x, pred=x > 0)
        y = tf.raw_ops.Merge(inputs=[-negative, positive + 0.5]).output
        tf1.saved_model.simple_save(session, str(folder / "tf1"), {"x": x}, {"y": y})


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    keras.utils.set_random_seed(0)
    write_keras_files(folder)
    write_tensorflow_folders(folder)
    return folder


@pytest.fixture(scope="module")
def process(tmp_path_factory, files, keras2_files):
    folder = tmp_path_factory.mktemp("serving")
    shared = dotnet.SharedProcess("serving", folder, FILES=files, KERAS2_FILES=keras2_files)
    shared.folder = folder
    yield shared
    shared.close()


@pytest.mark.parametrize("case", dotnet.cases("serving", "Case"))
def test_case(process, case):
    process.check(case)


@pytest.mark.parametrize("case", dotnet.cases("serving", "Isolated"))
def test_isolated(case, files, tmp_path):
    dotnet.run_isolated("serving", case, tmp_path, FILES=files)


def test_onnx_runtime_agrees_with_an_export_from_csharp(process):
    process.check("LoadingCases.WriteOnnx")
    session = onnxruntime.InferenceSession(process.folder / "model.onnx")
    with np.load(process.folder / "model.npz") as arrays:
        for rows in (1, 3, 64):
            (scores,) = session.run(["score"], {"row": arrays["x"][:rows]})
            np.testing.assert_allclose(scores, arrays["y"][:rows], rtol=0, atol=1e-5)


def environment_without_python(folder):
    packages = folder / "lib/python3.11/site-packages"
    packages.mkdir(parents=True)
    (packages / "tensorflow").symlink_to(WHEEL)
    return folder


@pytest.mark.parametrize("way", ["variable", "virtual environment", "local environment"])
def test_serves_where_no_python_can_start(files, tmp_path, way):
    unset = dict.fromkeys(["KERAS_COMPAT_PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX", "PATH"])
    # TensorFlow turns oneDNN on by the make of the processor, so both are tried.
    variables = {**unset, "FILES": files, "TF_ENABLE_ONEDNN_OPTS": int(way == "variable")}
    if way == "variable":
        variables["KERAS_COMPAT_TENSORFLOW"] = WHEEL
    elif way == "virtual environment":
        variables["VIRTUAL_ENV"] = environment_without_python(tmp_path / "environment")
    else:
        environment_without_python(tmp_path / ".venv")
    dotnet.run_isolated("serving", "ProcessCases.ServeWithoutPython", tmp_path, **variables)


def test_an_environment_with_another_tensorflow_is_refused(files, tmp_path):
    environment = environment_without_python(tmp_path / "old")
    (environment / "lib/python3.11/site-packages/tensorflow-2.15.0.dist-info").mkdir()
    command = [*dotnet.suite_command("serving"), "ProcessCases.ReportRefusal"]
    result = dotnet.run(command, tmp_path, FILES=files, KERAS_COMPAT_PYTHON=environment)
    assert "beside the application" in result.stdout
    assert f"{environment} (KERAS_COMPAT_PYTHON): it has TensorFlow 2.15.0" in result.stdout


def test_the_library_is_found_beside_the_application(files, tmp_path):
    runtime, program = dotnet.suite_command("serving")
    shutil.copytree(program.parent, tmp_path / "app")
    for library in WHEEL.glob("libtensorflow_*"):
        (tmp_path / "app" / library.name).symlink_to(library)
    command = [runtime, tmp_path / "app" / program.name, "ProcessCases.ServeWithoutPython"]
    result = dotnet.run(command, tmp_path, FILES=files, KERAS_COMPAT_PYTHON=tmp_path / "none")
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_private_flag_is_where_it_was():
    source = (SOURCES / "TensorFlowLibrary.cs").read_text("utf-8")
    (symbol,) = re.findall(r'SharesThreadsSymbol = "(\w+)"', source)
    (library,) = WHEEL.glob("libtensorflow_cc.*")
    assert ctypes.c_bool.in_dll(ctypes.CDLL(library), symbol).value


def test_both_loaders_refuse_the_same_ops():
    source = (SOURCES / "SavedModelFolder.cs").read_text("utf-8")
    literals = source.partition("[GeneratedRegex(")[2].partition("]\n")[0]
    assert (
        "".join(re.findall(r'"(.*?)"', literals)) == f"^({saved_model._REACHES_OUTSIDE.pattern})$"
    )
