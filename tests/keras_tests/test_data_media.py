import io

import numpy as np
import pytest
from PIL import Image, ImageOps

import keras_compat as kc

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 9, 3), "uint8")


def encoded(picture, kind="PNG", **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def test_an_image_folder_gives_what_keras_gives(tmp_path):
    for n, name in enumerate(["cat/a.png", "cat/b.PNG", "cat/old/c.png", "dög/a.png"]):
        write(tmp_path / name, encoded(Image.fromarray(PIXELS[n:])))
    theirs = kc.utils.image_dataset_from_directory(tmp_path, image_size=(4, 5), shuffle=False)
    ((keras_x, keras_y),) = theirs
    for litter in ["cat/._a.png", "cat/Thumbs.db", ".cache/a.png", "__MACOSX/a.png", "cat/d.heic"]:
        write(tmp_path / litter, b"litter")
    with pytest.warns(UserWarning, match=r"1 file.*d\.heic"):
        ours = kc.data.image_folder(tmp_path, (4, 5))
    ((x, y),) = ours.batch(9)
    np.testing.assert_array_equal(x, keras_x)
    np.testing.assert_array_equal(y, keras_y)
    np.testing.assert_array_equal(kc.data.read_image(tmp_path / "cat/a.png", (4, 5)), x[0])
    assert ours.shuffle().split(0.5)[0].class_names == theirs.class_names


def test_images_come_upright_and_in_eight_bits():
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = kc.data.read_image(encoded(Image.fromarray(PIXELS), exif=exif))
    np.testing.assert_array_equal(turned, np.rot90(PIXELS, -1))
    deep = encoded(Image.fromarray(PIXELS[..., 0].astype("uint16") * 257))
    np.testing.assert_array_equal(kc.data.read_image(deep, color_mode="grayscale"), PIXELS[..., :1])
    palette = Image.fromarray(PIXELS).quantize(64)
    np.testing.assert_array_equal(kc.data.read_image(encoded(palette, "GIF")), PIXELS)


def test_a_bad_image_is_refused(monkeypatch):
    whole = encoded(Image.fromarray(PIXELS))
    with pytest.raises(ValueError, match="truncated"):
        kc.data.read_image(whole[:100])
    monkeypatch.setattr("keras_compat.data.images.MAX_PIXELS", 53)
    with pytest.raises(ValueError, match="over 53 pixels"):
        kc.data.read_image(whole)


@pytest.mark.parametrize("order", ["rgb", "bgr", "bgra", "argb"])
def test_pixel_buffers_are_reordered_and_unpadded(order):
    rows = np.dstack([PIXELS, PIXELS[..., 0]])[..., ["rgba".index(c) for c in order]].reshape(6, -1)
    padded = np.pad(rows, [(0, 0), (0, 5)])
    image = kc.data.image_from_pixels(padded.tobytes(), 6, 9, order, stride=padded.shape[1])
    np.testing.assert_array_equal(image, PIXELS)
    with pytest.raises(ValueError, match="stride"):
        kc.data.image_from_pixels(padded.tobytes(), 6, 9, order)


def test_a_text_folder_is_decoded_and_splits_evenly_by_class(tmp_path):
    for n in range(12):
        content = f"née\r\n{n}".encode(["utf-8", "utf-8-sig", "utf-16"][n % 3])
        write(tmp_path / ("pos" if n < 8 else "neg") / f"{n:02}.txt", content)
    (tmp_path / "unlabelled").mkdir()
    with pytest.raises(ValueError, match="unlabelled has no files"):
        kc.data.text_folder(tmp_path)
    texts = kc.data.text_folder(tmp_path, class_names=["pos", "neg"])
    assert [x.numpy().decode() for x, _ in texts] == [f"née\n{n}" for n in range(12)]
    for seed in range(5):
        assert [int(y) for _, y in texts.split(0.75, seed=seed)[1]] == [0, 0, 1]


def test_bytes_that_are_not_text_are_refused_with_their_line(tmp_path):
    write(tmp_path / "a.txt", "one\n\ncafé\n".encode("cp1252"))
    with pytest.raises(ValueError, match=r"a\.txt, line 3, character 4"):
        kc.data.text_lines(tmp_path)
    lines = kc.data.text_lines(tmp_path, encoding="cp1252")
    assert [line.numpy().decode() for line in lines] == ["one", "café"]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_a_photograph_is_turned_upright_whatever_its_other_tags_hold(kind, orientation):
    pixels = np.random.default_rng(0).integers(256, size=(4, 6, 3), dtype="uint8")
    tags, file = Image.Exif(), io.BytesIO()
    tags.update({0x0112: orientation, 0x010F: "seventy-two"})
    Image.fromarray(pixels).save(file, kind, exif=tags)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    # The maker's tag becomes XResolution, which should hold a number.
    content = file.getvalue().replace(b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02")
    np.testing.assert_array_equal(kc.data.read_image(content), expected)


def test_a_dark_image_of_16_bits_is_read():
    image = kc.data.read_image(b"P5 3 1 65535\n\0\0\0\x80\0\xff", color_mode="grayscale")
    assert image.tolist() == [[[0], [0], [0]]]
