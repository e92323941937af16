"""A damaged, foreign, oversized or unsafe file gets a short error with its name and the cause."""

import gzip
import io
import json
import os
import pickle
import shutil
import tempfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import onnx
import pytest
import tensorflow as tf

import keras_compat as kc
from tests.file_tests.support import assert_refused, rewrite_archive, rewrite_config, small_model


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("good"), small_model()
    model.save(folder / "model.keras")
    model.save(folder / "model.h5")
    model.save_weights(folder / "model.weights.h5")
    model.export(folder / "served")
    (folder / "model.json").write_text(model.to_json())
    return folder


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("path", ["absent.keras", ""])
def test_a_missing_path(path):
    with pytest.raises(FileNotFoundError, match="There is no model at"):
        kc.load_model(path)


FOREIGN = {
    "is empty": b"",
    "not a .keras archive": b"\x89PNG\r\n\x1a\n" + bytes(100),
    "pickle": pickle.dumps({"weights": [1.0]}),
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\n",
    "no config.json": zipped({"word/document.xml": "text"}),
    "model.weights.h5 is missing": zipped({"config.json": "{}"}),
    "in NumPy's format": zipped({"config.json": "{}", "model.weights.npz": ""}),
    "HTML.*raw file": b"\n\n<!DOCTYPE html>\n<html>",
    "YAML.*to JSON": b"backend: tensorflow\nclass_name: Sequential\nconfig:\n- class_name: Dense",
    "TensorFlow.js.*tensorflowjs_converter": b'{"modelTopology": {}, "weightsManifest": []}',
    "TensorFlow Lite": b"\x1c\0\0\0TFL3" + bytes(20),
    "ONNX.*Predictor.Load": onnx.helper.make_model(onnx.GraphProto()).SerializeToString(),
    "safetensors": (2).to_bytes(8, "little") + b'{"weight": {"dtype": "F32"}}',
    "PyTorch.*torch.onnx.export": zipped({"archive/data.pkl": "", "archive/version": "3"}),
    "is a PyTorch file": pickle.dumps(0x1950A86A20F9469CFC6C, 2),
    "NumPy.*set_weights": zipped({"kernel.npy": ""}),
    "compressed file.*Unpack": gzip.compress(b"model"),
    "holds export/1, .*Unpack": zipped({"export/1/saved_model.pb": "", "export/a.h5": ""}),
    "weights but no architecture": b'{"weight_map": {}}',
    "not a Keras architecture": b'{"name": "package"}',
    "nested too deeply": b'{"a":' * 100_000,
    "holds a Dense, not a model": b'{"class_name": "Dense", "config": {"units": 1}}',
}


@pytest.mark.parametrize("cause", FOREIGN)
@pytest.mark.filterwarnings("ignore:.*holds no weights")
def test_a_foreign_file(tmp_path, cause):
    (tmp_path / "model.keras").write_bytes(FOREIGN[cause])
    assert "damaged" not in assert_refused(tmp_path / "model.keras", cause).replace(
        str(tmp_path), ""
    )


def test_a_checkpoint_by_any_of_its_paths(tmp_path):
    prefix = tf.train.Checkpoint(weight=tf.Variable(1.0)).save(str(tmp_path / "run"))
    for path in [prefix, tmp_path, *tmp_path.iterdir()]:
        assert_refused(path, "TensorFlow checkpoint.*save a SavedModel")


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["config.json", "model.safetensors"], "a safetensors file"),
        (["model.json", "group1-shard1of1.bin"], "TensorFlow.js"),
        (["README.md", "best.keras"], "holds best.keras.*Pass that"),
        (["3/saved_model.pb"], "holds 3,.*Pass that"),
    ],
)
def test_a_foreign_folder(tmp_path, names, cause):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert_refused(tmp_path, cause)


@pytest.mark.parametrize("place", [512, 2048])
def test_an_archive_with_the_mark_of_hdf5_is_an_archive(good, tmp_path, place):
    members, padding = {}, bytes(place - zipfile.sizeFileHeader - len("extra"))
    rewrite_archive(good / "model.keras", tmp_path / "model.keras", members.update)
    members = {"extra": padding + members["model.weights.h5"], **members}
    (tmp_path / "model.keras").write_bytes(zipped(members))
    assert h5py.is_hdf5(tmp_path / "model.keras")
    assert kc.load_model(tmp_path / "model.keras").count_params() == 21


def test_an_op_that_tensorflow_lacks(good, tmp_path):
    graph = shutil.copytree(good / "served", tmp_path / "served") / "saved_model.pb"
    graph.write_bytes(graph.read_bytes().replace(b"\x12\x06MatMul", b"\x12\x06MatMix"))
    assert_refused(graph.parent, "op MatMix, which this TensorFlow does not know")


def test_a_saved_model_without_its_variables(good, tmp_path):
    shutil.copy(good / "served" / "saved_model.pb", tmp_path)
    assert_refused(tmp_path, "variables is missing")


@pytest.mark.unix
def test_no_room_in_the_temporary_folder(good):
    import resource  # which Windows lacks

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"too large \(in the temporary folder.*model\.keras"):
            kc.load_model(good / "model.keras")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    "name", ["model.h5", "served", "served/variables", "served/variables/variables.index"]
)
@pytest.mark.unix
def test_a_missing_permission(good, name):
    user = os.geteuid()
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users
        shutil.copytree(good, folder, dirs_exist_ok=True)
        Path(folder).chmod(0o755)
        Path(folder, name).chmod(0)
        os.seteuid(user or 65534)  # root may read anything
        try:
            with pytest.raises(PermissionError, match=name):
                kc.load_model(Path(folder, name.partition("/")[0]))
        finally:
            os.seteuid(user)


@pytest.mark.unix
def test_other_things_that_are_no_model(good, tmp_path):
    assert_refused(tmp_path, "neither saved_model.pb nor config.json")
    assert_refused(good / "model.weights.h5", "weights but no architecture")
    assert_refused(good / "served" / "saved_model.pb", "Pass the folder")
    assert_refused(good / "model.keras", "not a JSON", weights=good / "model.weights.h5")
    with h5py.File(tmp_path / "table.h5", "w") as file:
        file["rows"] = np.arange(3)
    assert_refused(tmp_path / "table.h5", "holds no Keras model")
    with pytest.raises(ValueError, match=r"holds no Keras weights.*table\.h5"):
        small_model().load_weights(tmp_path / "table.h5")
    os.mkfifo(tmp_path / "pipe")
    assert_refused(tmp_path / "pipe", "not a regular file")


@pytest.mark.parametrize("kept", [0.01, 0.5, 0.99])
@pytest.mark.parametrize(
    "name",
    [
        *("model.keras", "model.h5", "model.json", "served/saved_model.pb"),
        *("served/variables/variables.index", "served/variables/variables.data-00000-of-00001"),
    ],
)
def test_a_truncated_file(good, tmp_path, name, kept):
    copy = shutil.copytree(good, tmp_path / "copy")
    os.truncate(copy / name, int((copy / name).stat().st_size * kept))
    assert_refused(copy / name.partition("/")[0], "truncated")


def test_a_flipped_bit_in_an_archive(good, tmp_path):
    content = bytearray((good / "model.keras").read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "model.keras").write_bytes(content)
    assert_refused(tmp_path / "model.keras", "damaged")


@pytest.mark.parametrize("name", ["model.keras", "model.h5", "model.json", "served"])
def test_the_size_limit(good, name):
    assert_refused(good / name, "past the limit of 50,.*max_bytes", max_bytes=50)


def test_the_limit_counts_what_a_small_file_unpacks_to(good, tmp_path):
    def add_zeros(members):
        members["assets/zeros"] = bytes(2_000_000)

    archive = rewrite_archive(good / "model.keras", tmp_path / "model.keras", add_zeros)
    assert archive.stat().st_size < 100_000
    assert_refused(archive, "past the limit", max_bytes=1_000_000)
    with h5py.File(shutil.copy(good / "model.h5", tmp_path), "r+") as file:
        file.create_dataset("hollow", (2**20, 2**20), "float32", chunks=(8, 8))
    assert_refused(tmp_path / "model.h5", "past the limit of 8,589,934,592")


@pytest.mark.parametrize(
    "member", ["../escaped", "assets/../../escaped", "..\\escaped", "/escaped"]
)
def test_an_archive_path_that_leads_outside(good, tmp_path, member):
    path = tmp_path / "model.keras"
    rewrite_archive(good / "model.keras", path, lambda members: members.update({member: ""}))
    assert_refused(path, "leads outside the archive", safe_mode=False)


def add_external_link(file, outside):
    file["extra"] = h5py.ExternalLink(outside, "/")


def add_external_storage(file, outside):
    file.create_dataset("extra", (4,), "uint8", external=[(outside, 0, 4)])


def add_virtual_dataset(file, outside):
    layout = h5py.VirtualLayout((4,), "uint8")
    layout[:] = h5py.VirtualSource(outside, "rows", (4,))
    file.create_virtual_dataset("extra", layout)


@pytest.mark.parametrize("add", [add_external_link, add_external_storage, add_virtual_dataset])
def test_hdf5_that_points_outside(good, tmp_path, add):
    for name in ["model.h5", "model.weights.h5"]:
        with h5py.File(shutil.copy(good / name, tmp_path), "r+") as file:
            add(file, str(good / name))
    weights = tmp_path / "model.weights.h5"
    archive = rewrite_archive(
        good / "model.keras",
        tmp_path / "model.keras",
        lambda members: members.update({weights.name: weights.read_bytes()}),
    )
    assert_refused(tmp_path / "model.h5", "outside the file")
    assert_refused(archive, "outside the file")
    with pytest.raises(ValueError, match="outside the file"):
        small_model().load_weights(weights)


def test_a_shard_outside_the_folder(good, tmp_path):
    index = {"weight_map": {"/vars": str(good / "model.weights.h5")}}
    (tmp_path / "a.weights.json").write_text(json.dumps(index))
    with pytest.raises(ValueError, match="not beside its index"):
        small_model().load_weights(tmp_path / "a.weights.json")


def calling(module, name):
    function = {"class_name": "function", "module": module, "config": name}
    return "Lambda", {"function": function}


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        (calling("keras.config", "set_floatx"), "keras.config.set_floatx"),
        (calling("keras", "utils.set_random_seed"), "keras.utils.set_random_seed"),
        (("StringLookup", {"vocabulary": "words.txt"}), "outside file words.txt"),
        (("TFSMLayer", {"filepath": "served"}), "would load a program"),
    ],
)
def test_a_config_that_reaches_outside(good, tmp_path, layer, cause):
    def append(config):
        entry = {"module": "keras.layers", "class_name": layer[0], "config": layer[1]}
        config["config"]["layers"].append(entry)

    assert_refused(rewrite_config(good / "model.keras", tmp_path / "model.keras", append), cause)


def test_a_saved_model_that_reaches_outside_needs_an_opt_in(good, tmp_path):
    (tmp_path / "note").write_text("text")
    module = tf.Module()
    module.read = tf.function(lambda: tf.io.read_file(str(tmp_path / "note")), input_signature=[])
    tf.saved_model.save(module, str(tmp_path / "reader"), signatures=module.read)
    assert_refused(tmp_path / "reader", "op ReadFile")
    opted_in = kc.load_model(tmp_path / "reader", safe_mode=False)
    assert opted_in.call_signature("serving_default", {})["output_0"] == b"text"

    linked = shutil.copytree(good / "served", tmp_path / "linked")
    (linked / "assets" / "words").symlink_to(tmp_path / "note")
    assert_refused(linked, "link to something outside")
