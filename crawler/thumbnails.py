"""Makes a small WebP picture of whatever a shop serves as a product's image."""

import threading
from contextlib import nullcontext
from io import BytesIO
from typing import IO, NamedTuple

from PIL import Image, ImageOps

from catalog import limits
from catalog.errors import InputError

SIZE = (400, 400)

# Pillow can open far more, some of it by running other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP")
_LARGE_PIXELS = 8_000_000
_one_large_at_a_time = threading.Lock()


class Thumbnail(NamedTuple):
    webp: bytes
    original_size: tuple[int, int]


def make_thumbnail(file: IO[bytes]) -> Thumbnail:
    """Raises InputError, before any decoding if the picture is too large."""
    file.seek(0)
    too_large = f"it has more than {limits.IMAGE_PIXELS // 1_000_000} megapixels"
    Image.init()
    try:
        with Image.open(file, formats=[name for name in _FORMATS if name in Image.OPEN]) as picture:
            size = picture.size
            if size[0] * size[1] > limits.IMAGE_PIXELS:
                raise InputError(too_large)
            picture.draft("RGB", SIZE)
            with _one_large_at_a_time if picture.width * picture.height > _LARGE_PIXELS else nullcontext():
                return Thumbnail(_shrink(picture), size)
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError("it is not a picture that can be read") from error


def _shrink(picture: Image.Image) -> bytes:
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    # A palette can only be resized by dropping pixels, so it is turned into colours first.
    small = picture if picture.mode in ("RGB", "RGBA", "L", "CMYK") else picture.convert(mode)
    small.thumbnail(SIZE)
    upright = ImageOps.exif_transpose(small).convert(mode)
    output = BytesIO()
    upright.save(output, "WEBP", quality=80, method=2)
    return output.getvalue()
