"""Every write finishes or leaves the earlier file whole."""

import io
import stat

import keras
import pytest

import keras_compat as kc
from keras_compat.files import atomic
from tests.file_tests.doomed import WRITES
from tests.file_tests.support import X, assert_close, run_child, small_model


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_full_disk_leaves_every_earlier_file_whole(tmp_path):
    model = small_model()
    for name, write in WRITES.items():
        write(model, tmp_path / name)
    before = contents(tmp_path)
    child = run_child("doomed", "fill_the_disk", tmp_path)
    assert child.stdout.splitlines() == [f"{name} OSError" for name in WRITES], child.stderr[-3000:]
    assert child.returncode == 0
    assert contents(tmp_path) == before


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


def test_a_link_and_the_permissions_stay(tmp_path):
    real, link = tmp_path / "real.keras", tmp_path / "link.keras"
    real.touch(mode=0o600)
    link.symlink_to(real)
    small_model().save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o600
    kc.load_model(real)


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
