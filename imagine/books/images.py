"""Image files as people have them -> upright 8-bit RGB covers."""

import io
import threading
import warnings
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from imagine.books.book import Cover
from imagine.errors import InputError, TooLargeError

MAX_COVER_BYTES = 25 * 2**20
MAX_COVER_PIXELS = 64_000_000
MAX_ASPECT_RATIO = 20
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "TIFF", "BMP")
SUFFIXES = frozenset(".jpg .jpeg .png .webp .avif .heic .heif .gif .tif .tiff .bmp".split())
MODEL_SIDE = 512

_LARGE_PIXELS = 2_000_000  # larger images are decoded one at a time in the whole process, to bound its memory
_HUGE_PIXELS = 16_000_000  # larger ones are reduced before their colours are converted
_large_decoding = threading.Lock()

register_heif_opener()
# glibc keeps freed blocks of up to 32 MB for the thread that used them, and gives larger ones back to the system.
Image.core.set_block_size(128 * 2**20)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # our own limit is lower


def cover_bytes(cover: Cover) -> bytes:
    if not isinstance(cover, bytes):
        path = Path(cover)
        try:
            if not path.is_file():
                raise InputError(f"The cover file {path.name} does not exist.")
            with path.open("rb") as file:
                cover = file.read(min(path.stat().st_size, MAX_COVER_BYTES) + 1)
        except OSError as error:
            raise InputError(f"The cover file cannot be read: {error.strerror}.") from error
    if len(cover) > MAX_COVER_BYTES:
        raise TooLargeError(f"The cover is larger than the limit of {MAX_COVER_BYTES // 2**20} MB.")
    return cover


def open_cover(cover: Cover, side: int = MODEL_SIDE) -> Image.Image:
    """Decode a cover, at most `side` pixels on its longer edge. Of an animation, the first frame."""
    too_large = TooLargeError(f"The cover is larger than the limit of {MAX_COVER_PIXELS // 10**6} megapixels.")
    data = cover_bytes(cover)
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > MAX_COVER_PIXELS:
            raise too_large
        if max(image.size) > MAX_ASPECT_RATIO * min(image.size):
            raise InputError(
                f"The cover is {image.width} x {image.height} pixels; one side may be at most {MAX_ASPECT_RATIO} times the other."
            )
        with _large_decoding if image.width * image.height > _LARGE_PIXELS else nullcontext():
            try:
                return _decoded(image, side)
            finally:
                image.close()  # frees the pixels, also where a traceback keeps the image
                del image  # and the decoder's own buffers
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(
            "The cover is not a readable image. Use JPEG, PNG, WebP, AVIF, HEIC, GIF, TIFF or BMP."
        ) from error


def _decoded(image: Image.Image, side: int) -> Image.Image:
    image.draft(None, (side, side))
    ImageOps.exif_transpose(image, in_place=True)
    image = _reduced_rgb(image) if image.width * image.height > _HUGE_PIXELS else _to_rgb(image)
    image.thumbnail((side, side))
    return image


def _reduced_rgb(image: Image.Image) -> Image.Image:
    """Half the width and height, converted strip by strip so that no second copy of full size is made."""
    reduced = Image.new("RGB", ((image.width + 1) // 2, (image.height + 1) // 2))
    for top in range(0, image.height, 128):
        strip = image.crop((0, top, image.width, min(top + 128, image.height)))
        reduced.paste(_to_rgb(strip).reduce(2), (0, top // 2))
    return reduced


def encode_image(image: Image.Image, kind: str = "JPEG") -> bytes:
    """The image as a file, with no camera metadata."""
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=88, exif=b"")
    return buffer.getvalue()


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow clips 16-bit grey instead of scaling it
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def image_suffix(data: bytes) -> str:
    """The file ending that fits a usable cover."""
    open_cover(data, side=64)
    kind = (Image.open(io.BytesIO(data), formats=FORMATS).format or "").lower()
    return {"jpeg": ".jpg", "mpo": ".jpg", "heif": ".heic"}.get(kind, f".{kind}")
