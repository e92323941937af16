"""Every write finishes or leaves the earlier file whole."""

import concurrent.futures
import io
import os
import stat

import h5py
import keras
import pytest

import keras_compat as kc
from keras_compat._files import atomic
from tests.file_tests.doomed import HDF5_WRITES, WRITES
from tests.file_tests.support import X, assert_close, run_child, small_model


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.unix
def test_a_full_disk_or_a_missing_permission_is_named_and_harms_nothing(tmp_path):
    model = small_model()
    for name, write in WRITES.items():
        write(model, tmp_path / name)
    before = contents(tmp_path)
    child = run_child("doomed", "meet_obstacles", tmp_path)
    expected = [f"{name} EFBIG" for name in WRITES]
    expected += [f"{name} EFBIG" for name in HDF5_WRITES for _ in range(4)]
    expected += [f"{name} EACCES" for name in [*HDF5_WRITES, "closed"]]
    assert child.stdout.splitlines() == expected, child.stderr[-3000:]
    assert child.returncode == 0
    assert contents(tmp_path) == before


def test_an_archive_whose_weights_start_where_hdf5_is_looked_for_loads(tmp_path):
    path = tmp_path / "model.keras"
    model = kc.Sequential([kc.Input((4,)), kc.layers.Dense(3), kc.layers.Dropout(0.5)], name="m")
    model.save(path)
    model.name += "m" * (4096 - path.read_bytes().index(b"\x89HDF"))
    model.save(path)
    assert h5py.is_hdf5(path)
    assert_close(kc.load_model(path)(X), model(X))
    model.load_weights(path)


@pytest.mark.parametrize("name", ["model.keras", "model.h5", "unzipped", "served"])
def test_a_second_write_replaces_the_first(tmp_path, name):
    WRITES[name](small_model(2), tmp_path / name)
    model = small_model(5)
    WRITES[name](model, tmp_path / name)
    assert_close(kc.load_model(tmp_path / name)(X), model(X))
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["model.keras", "model.h5", "model.weights.h5"])
def test_stock_keras_reads_what_holds_dropouts_state(tmp_path, name):
    def network(module):
        return module.Sequential([module.Input((4,)), kc.layers.Dropout(0.5), kc.layers.Dense(2)])

    model, stock = network(kc), network(keras)
    WRITES[name](model, tmp_path / name)
    if "weights" in name:
        stock.load_weights(tmp_path / name)
    else:
        stock = keras.saving.load_model(tmp_path / name)
    assert_close(stock(X), model(X))


def test_shards_replace_earlier_shards(tmp_path):
    index = tmp_path / "model.weights.json"
    for model in [small_model(100), small_model(100)]:
        model.save_weights(index, max_shard_size=2000 / 2**30)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        *("model.weights.json", "model_00000.weights.h5", "model_00001.weights.h5"),
    ]
    for loaded in [small_model(100), keras.models.clone_model(model)]:
        loaded.load_weights(index)
        assert_close(loaded(X), model(X))


def test_other_files_in_a_folder_stay(tmp_path):
    (tmp_path / "assets").mkdir()
    (tmp_path / "assets" / "logo").write_text("mine")
    for text in ["first", "second"]:
        with atomic.replacing_folder(tmp_path, "marker") as scratch:
            (scratch / "assets").mkdir()
            (scratch / "marker").write_text(text)
        assert (tmp_path / "marker").read_text() == text
        assert (tmp_path / "assets" / "logo").read_text() == "mine"
        assert len(contents(tmp_path)) == 3


def modes(folder):
    return {path: stat.S_IMODE(path.stat().st_mode) for path in folder.rglob("*")}


@pytest.mark.unix
@pytest.mark.parametrize("name", [name for name in HDF5_WRITES if name != "backup"])
def test_links_and_permissions_are_as_after_an_ordinary_write(tmp_path, name):
    real, links = tmp_path / "real", tmp_path / "links"
    for folder in (real, links):
        folder.mkdir()
    (tmp_path / "ordinary").touch()
    WRITES[name](small_model(), real / name)
    ordinary = modes(tmp_path)
    for path, mode in modes(real).items():
        assert mode == ordinary[real if path.is_dir() else tmp_path / "ordinary"]
        path.chmod(0o700 if path.is_dir() else 0o600)
    for path in real.iterdir():
        (links / path.name).symlink_to(path)
    private, model, loaded = modes(real), small_model(), small_model()
    WRITES[name](model, links / name)
    assert all(path.is_symlink() for path in links.iterdir())
    assert modes(real) == private
    loaded.load_weights(real / name)
    assert_close(loaded(X), model(X))


@pytest.mark.unix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "model.keras")
    model = small_model()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        model.save(pipe)
    assert pipe.is_fifo()
    assert_close(kc.load_model(io.BytesIO(received.result()))(X), model(X))


class Trickle:
    """A stream that cannot seek, and passes a few bytes at a time."""

    def __init__(self):
        self.content = b""

    def write(self, content):
        self.content += content[:1000]
        return min(len(content), 1000)

    def read(self, size):
        part, self.content = self.content[:1000], self.content[1000:]
        return part


@pytest.mark.parametrize("method", ["save", "save_weights"])
def test_a_stream_need_not_seek(method):
    model, loaded, stream = small_model(), small_model(), Trickle()
    getattr(model, method)(stream)
    loaded.load_weights(stream)
    assert_close(loaded(X), model(X))
    with pytest.raises(TypeError, match="binary file object"):
        getattr(model, method)(io.StringIO())


def dense_layers(**units):
    return kc.Sequential([kc.Input((4,)), *(kc.layers.Dense(n, name=k) for k, n in units.items())])


@pytest.mark.parametrize("name", [name for name in HDF5_WRITES if name != "backup"])
def test_weights_load_by_name(tmp_path, name):
    saved, path = dense_layers(first=4, second=4, head=2), tmp_path / name
    WRITES[name](saved, path)
    model = dense_layers(second=4, new=4, first=4, head=3)
    expected = {layer.name: layer.kernel.numpy() for layer in model.layers}
    with pytest.raises(ValueError, match="head"):
        model.load_weights(path, by_name=True)
    assert_close({layer.name: layer.kernel for layer in model.layers}, expected)
    with pytest.warns(UserWarning, match="head"):
        model.load_weights(path, by_name=True, skip_mismatch=True)
    expected.update((key, saved.get_layer(key).kernel) for key in ("first", "second"))
    assert_close({layer.name: layer.kernel for layer in model.layers}, expected)
    with pytest.raises(ValueError, match=r"No layer with weights has the name.*first"):
        dense_layers(other=4).load_weights(path, by_name=True)


@keras.saving.register_keras_serializable("tests")
class Subclass(kc.Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.dense = kc.layers.Dense(2)

    def call(self, x):
        return self.dense(x)


def test_an_h5_file_holds_a_subclass_and_refuses_what_it_would_change(tmp_path):
    expected = (model := Subclass())(X)
    model.save(path := tmp_path / "model.h5")
    shared = kc.layers.Dense(4, name="shared")
    for layers, cause in [
        ([shared, kc.Sequential([shared])], "the layer shared as one layer"),
        ([kc.layers.Dense(2, dtype="bfloat16")], "the bfloat16 weight"),
    ]:
        with pytest.raises(ValueError, match=f"{cause}.*Save it as .keras"):
            kc.Sequential([kc.Input((4,)), *layers]).save(path)
    assert_close(kc.load_model(path)(X), expected)


def test_a_layer_that_two_nested_models_share_is_still_one_after_loading(tmp_path):
    shared, x = kc.layers.Dense(3), kc.Input((4,))
    towers = [kc.Sequential([kc.Input((4,)), shared, kc.layers.Dense(2)]) for _ in range(2)]
    model = kc.Model(x, [towers[0](x), towers[1](-x)])
    model.save(path := tmp_path / "model.keras")
    for loaded in (kc.load_model(path), keras.saving.load_model(path)):
        assert len(loaded.weights) == len(model.weights)
        assert_close(loaded(X), model(X))


def test_lora_weights_load_merged_where_there_is_no_lora(tmp_path):
    model, plain = dense_layers(tuned=3), dense_layers(tuned=3)
    model.layers[0].enable_lora(2, b_initializer="ones")
    model.save(path := tmp_path / "model.keras")
    plain.load_weights(path)
    for other in (plain, keras.saving.load_model(path)):
        assert_close(other(X), model(X))


def test_overwrite_false_asks_about_the_real_file(tmp_path, monkeypatch):
    for name, save in [
        ("a.keras", small_model().save),
        ("a.weights.h5", small_model().save_weights),
    ]:
        (tmp_path / name).write_text("earlier")
        monkeypatch.setattr("sys.stdin", io.StringIO("n\ny\n"))
        save(tmp_path / name, overwrite=False)
        assert (tmp_path / name).read_text() == "earlier"
        save(tmp_path / name, overwrite=False)
        assert (tmp_path / name).stat().st_size > 100


def test_a_wrong_target_is_named(tmp_path):
    model = small_model()
    with pytest.raises(ValueError, match=r"must end in \.keras or \.h5.*model\.bin"):
        model.save(tmp_path / "model.bin")
    with pytest.raises(FileNotFoundError, match="absent does not exist"):
        model.save(tmp_path / "absent" / "model.keras")
    (tmp_path / "folder.keras").mkdir()
    with pytest.raises(IsADirectoryError, match=r"folder\.keras"):
        model.save(tmp_path / "folder.keras")
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError, match="a file has that name"):
        model.export(tmp_path / "file")
    assert len(contents(tmp_path)) == 2


def test_a_subclass_keeps_its_own_save(tmp_path):
    class Announcing(kc.Model):
        def save(self, filepath):
            return f"saving {filepath}"

    assert Announcing().save("here") == "saving here"
