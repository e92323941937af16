"""HDF5 can crash or spin on a damaged file, and must not take this process with it."""

import concurrent.futures
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import pytest

import keras_compat as kc
from keras_compat._files import hdf5
from tests.file_tests.support import X, assert_close, assert_refused, rewrite_archive, small_model


def with_zeroed_heap(content):
    """HDF5 steps through a heap of strings by their sizes, so it never passes a size of 0."""
    start = content.index(b"GCOL") + 16
    return content[:start] + bytes(64) + content[start + 64 :]


def test_a_file_on_which_hdf5_spins(tmp_path):
    def damage(members):
        members["model.weights.h5"] = with_zeroed_heap(members["model.weights.h5"])

    model, weights = small_model(), tmp_path / "model.weights.h5"
    for name in ["good.keras", "model.h5"]:
        model.save(tmp_path / name)
    model.save_weights(weights)
    for path in [tmp_path / "model.h5", weights]:
        path.write_bytes(with_zeroed_heap(path.read_bytes()))
    archive = rewrite_archive(tmp_path / "good.keras", tmp_path / "model.keras", damage)

    with concurrent.futures.ThreadPoolExecutor() as pool:  # so that they wait together
        loads = [pool.submit(kc.load_model, path) for path in (tmp_path / "model.h5", archive)]
        loads.append(pool.submit(small_model().load_weights, weights))
        assert_close(kc.load_model(tmp_path / "good.keras")(X), model(X))
    for load in loads:
        with pytest.raises(ValueError, match=r"damaged .it makes the HDF5 library crash or hang"):
            load.result()


def test_the_child_serves_several_files_and_is_replaced_once_it_ends(tmp_path):
    def child_after_loading(name):
        small_model().save(tmp_path / name)
        kc.load_model(tmp_path / name)
        (child,) = hdf5._waiting.values()
        return child

    first = child_after_loading("a.h5")
    assert child_after_loading("b.h5") is first
    first._process.kill()
    first._process.wait()
    assert child_after_loading("c.h5") is not first


def test_a_compression_that_h5py_lacks_is_not_damage(tmp_path):
    with h5py.File(tmp_path / "model.h5", "w") as file:
        file.create_dataset("kernel", (4,), "float32", compression=32015, allow_unknown_filter=True)
    assert_refused(tmp_path / "model.h5", "needs HDF5's filter 32015")


@pytest.mark.slow
def test_the_child_starts_from_a_zipped_package(tmp_path):
    root = Path(kc.__file__).parents[1]
    with zipfile.ZipFile(tmp_path / "packages.zip", "w") as archive:
        for path in root.glob("keras_compat/**/*.py"):
            archive.write(path, path.relative_to(root))
    small_model().save(tmp_path / "model.h5")
    script = (
        "import sys; sys.path[:0] = sys.argv[1:]; import keras_compat as kc;"
        "print('.zip' in kc.__file__, kc.load_model('model.h5').count_params())"
    )
    command = [sys.executable, "-c", script, "packages.zip", root]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).split() == ["True", "21"]
