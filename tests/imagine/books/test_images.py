import io

import numpy as np
import pytest
from PIL import Image

from imagine.books.images import MAX_COVER_BYTES, open_cover
from imagine.errors import InputError, TooLargeError

UPRIGHT = Image.fromarray(np.repeat(np.array([40, 200], np.uint8), 30 * 40).reshape(60, 40)).convert(
    "RGB"
)  # dark above light


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def turned(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(UPRIGHT.rotate(90, expand=True), kind, exif=exif.tobytes())


FILES = {
    "exif": turned("JPEG"),
    "heic": turned("HEIF"),
    "cmyk": saved(UPRIGHT.convert("CMYK"), "JPEG"),
    "16-bit": saved(Image.fromarray(np.asarray(UPRIGHT.convert("L")).astype(np.uint16) * 257), "PNG"),
    "animated": saved(UPRIGHT, "GIF", save_all=True, append_images=[Image.new("RGB", UPRIGHT.size)]),
    "webp": saved(UPRIGHT, "WEBP"),
    "avif": saved(UPRIGHT, "AVIF"),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_kind_of_cover_comes_out_the_same(kind):
    cover = open_cover(FILES[kind])
    assert (cover.mode, cover.size) == ("RGB", (40, 60))
    assert np.abs(np.asarray(cover, int) - np.asarray(UPRIGHT)).mean() < 6


def test_transparency_is_white():
    assert open_cover(saved(Image.new("RGBA", (4, 4)), "PNG")).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize("data", [b"", b"plain text", b"<svg/>", FILES["webp"][:30], FILES["heic"][:200]], ids=len)
def test_what_is_no_image_is_named_so(data):
    with pytest.raises(InputError, match="not a readable image"):
        open_cover(data)


def test_limits():
    with pytest.raises(TooLargeError, match="MB"):
        open_cover(bytes(MAX_COVER_BYTES + 1))
    for side in (9000, 20_000):
        with pytest.raises(TooLargeError, match="megapixels"):
            open_cover(saved(Image.new("1", (side, side)), "PNG"))


@pytest.mark.parametrize("size", [(1, 1100), (1100, 1), (30, 601)])
def test_a_strip_is_no_cover(size):
    with pytest.raises(InputError, match="at most 20 times"):
        open_cover(saved(Image.new("L", size), "PNG"))


def test_a_huge_image_gives_the_same_cover_as_a_small_one():
    huge = UPRIGHT.convert("P", palette=Image.Palette.ADAPTIVE).resize((3401, 5101))
    cover = open_cover(saved(huge, "PNG", compress_level=1), side=60)
    assert np.abs(np.asarray(cover, int) - np.asarray(UPRIGHT)).mean() < 2
