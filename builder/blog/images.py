"""Reads the size of images, resizes photos, and removes their location metadata."""

import io
import re
import warnings
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

from msgspec import Struct
lazy from PIL import Image, ImageOps

from builder.blog.model import OutputFile
from builder.blog.output_files import GENERATED, OutputFileRegistry
from builder.storage.memo import MemoCache
from builder.storage.store import Store

_ORIENTATION_TAG = 0x0112
_GPS_TAG = 0x8825
_ROTATED_ORIENTATIONS = (5, 6, 7, 8)
_PIXELS_PER_UNIT = {"": 1, "px": 1, "pt": 4 / 3, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4}
_NUMBER = r"\d+(?:\.\d+)?"
_PHOTO_WIDTHS = (720, 1440)
_THUMBNAIL_WIDTH = 320
_MIN_PHOTO_PNG_BYTES = 300_000
_WEBP_QUALITY = 80
_MAX_WEBP_HEIGHT = 16_383
_JPEG_SIGNATURE = b"\xff\xd8"
_OPAQUE = 255
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".avif")


class ImageInfo(Struct, frozen=True, omit_defaults=True):
    """The size is 0 for a format that is not known here, which a browser may know all the same."""

    width: int = 0
    height: int = 0
    is_raster: bool = False
    is_photo: bool = False
    has_location: bool = False


class ImageSource(NamedTuple):
    digest: str
    read_data: Callable[[], bytes]


def inspect_image(data: bytes) -> ImageInfo:
    svg_tag = re.search(r"<svg\b[^>]*>", data[:8192].decode("latin-1"))
    if svg_tag:
        return _inspect_svg(svg_tag[0])
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data)) as image:
            # For a PNG without such a chunk near its start, `getexif` would decode the whole image.
            exif = image.getexif() if image.format != "PNG" or b"eXIf" in data else Image.Exif()
            width, height = image.size
            if exif.get(_ORIENTATION_TAG) in _ROTATED_ORIENTATIONS:
                width, height = height, width
            is_still = image.format == "MPO" or not getattr(image, "is_animated", False)
            is_photo = is_still and (image.format in ("JPEG", "MPO") or len(data) > _MIN_PHOTO_PNG_BYTES)
            has_location = _GPS_TAG in exif or b"GPSL" in (image.info.get("xmp") or b"")
            return ImageInfo(width, height, is_raster=True, is_photo=is_photo, has_location=has_location)
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        return ImageInfo()


def _inspect_svg(tag: str) -> ImageInfo:
    units = "|".join(_PIXELS_PER_UNIT)
    sides = [re.search(rf"""\s{side}=["']({_NUMBER})({units})["']""", tag) for side in ("width", "height")]
    if sides[0] and sides[1]:
        return ImageInfo(
            round(float(sides[0][1]) * _PIXELS_PER_UNIT[sides[0][2]]),
            round(float(sides[1][1]) * _PIXELS_PER_UNIT[sides[1][2]]),
        )
    box = re.search(rf"""viewBox=["'][^"']*?[ ,]({_NUMBER})[ ,]+({_NUMBER})\s*["']""", tag)
    return ImageInfo(round(float(box[1])), round(float(box[2]))) if box else ImageInfo()


def resize_to_webp(data: bytes, width: int) -> bytes:
    """Return the image upright, at most `width` pixels wide, and without metadata other than its colour profile."""
    image, profile = _decode_upright(data, width if data.startswith(_JPEG_SIGNATURE) else 0)
    scale = min(width / image.width, _MAX_WEBP_HEIGHT / image.height, 1)
    size = (max(round(image.width * scale), 1), max(round(image.height * scale), 1))
    buffer = io.BytesIO()
    resized = image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    resized.save(buffer, "WEBP", quality=_WEBP_QUALITY, method=2, icc_profile=profile)
    return buffer.getvalue()


@lru_cache(maxsize=1)  # The variants of one image are made in a row.
def _decode_upright(data: bytes, min_width: int) -> tuple[Image.Image, bytes | None]:
    """Return the image as RGB or RGBA, and its colour profile. With `min_width`, a JPEG may come out smaller."""
    image: Image.Image = Image.open(io.BytesIO(data))
    if min_width:
        is_rotated = image.getexif().get(_ORIENTATION_TAG) in _ROTATED_ORIENTATIONS
        image.draft(None, (1, min_width) if is_rotated else (min_width, 1))
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA") else None
    ImageOps.exif_transpose(image, in_place=True)
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if image.getchannel("A").getextrema()[0] != _OPAQUE:  # That of most screenshots is unused, and slow to resize.
            return image, profile
    return image if image.mode == "RGB" else image.convert("RGB"), profile


def remove_location(data: bytes) -> bytes:
    """Return the image with no metadata but its orientation and its colour profile."""
    buffer = io.BytesIO()
    with Image.open(io.BytesIO(data)) as image:
        exif = Image.Exif()
        exif[_ORIENTATION_TAG] = image.getexif().get(_ORIENTATION_TAG, 1)
        image_format = "JPEG" if image.format == "MPO" else image.format
        quality = "keep" if image.format == "JPEG" else 95
        plain = image.copy() if image.format == "TIFF" else image  # A TIFF file would keep its tags.
        plain.save(buffer, image_format, quality=quality, exif=exif, xmp=b"", icc_profile=image.info.get("icc_profile"))
    return buffer.getvalue()


class ImagePublisher:
    """Adds derived images to the site. Each is cached by its source's hash and its parameters."""

    def __init__(self, registry: OutputFileRegistry, infos: MemoCache[ImageInfo], derived_files: Store) -> None:
        self.derived_names: set[str] = set()
        self._registry = registry
        self._infos = infos
        self._derived_files = derived_files

    def get_info(self, source: ImageSource) -> ImageInfo:
        info = self._infos.get(source.digest)
        if info is None:
            info = inspect_image(source.read_data())
            self._infos.put(source.digest, info)
        return info

    def create_cached_file(self, name: str, source_description: str, create_data: Callable[[], bytes]) -> OutputFile:
        """Return a file whose content is created once for each `name`."""

        def load_data() -> bytes:
            data = self._derived_files.get(name)
            if data is None:
                data = create_data()
                self._derived_files.put(name, data)
            return data

        self.derived_names.add(name)
        return OutputFile(source_description, partial(str, name), load_data, slow_group=name)

    def publish_variant(self, source: ImageSource, width: int) -> str:
        """Publish `source` as WebP, at most `width` pixels wide, and return its URL."""
        name = f"{source.digest[:16]}-{width}.webp"

        def create_data() -> bytes:
            try:
                return resize_to_webp(source.read_data(), width)
            except OSError:  # It is truncated. A browser shows what there is of the original.
                return b"" if self.get_info(source).has_location else source.read_data()

        file = self.create_cached_file(name, GENERATED, create_data)
        self._registry.add_file(f"assets/images/{name}", file._replace(slow_group=source.digest))
        return f"assets/images/{name}"

    def publish_thumbnail(self, source: ImageSource) -> str | None:
        return self.publish_variant(source, _THUMBNAIL_WIDTH) if self.get_info(source).is_raster else None

    def publish_photo_variants(self, source: ImageSource) -> tuple[tuple[str, int], ...]:
        """Return the URL and width of each variant of a photo. Any other image has none."""
        info = self.get_info(source)
        widths = sorted({min(width, info.width) for width in _PHOTO_WIDTHS}) if info.is_photo else []
        return tuple((self.publish_variant(source, width), width) for width in widths)
