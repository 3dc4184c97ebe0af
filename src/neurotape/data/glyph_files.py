"""A user's glyphs: a folder or zip of images, or a folder of zips."""

import hashlib
import io
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageOps

from neurotape.data.ink import ink_of
from neurotape.errors import UserError

SIDE = 32
MAX_IMAGES = 100_000
MAX_IMAGE_BYTES = 50_000_000

_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm")
_HELD_OUT = 0.25

Picture = UInt8[np.ndarray, "side side"]


class Glyphs(NamedTuple):
    """Light ink on black. A character's drawings lie together, from its `first`."""

    images: Any
    first: Any
    drawings: Any

    @staticmethod
    def of(characters: Sequence[Sequence[Picture]]) -> "Glyphs":
        counts = np.array([len(own) for own in characters], np.int32)
        images = np.array([image for own in characters for image in own])
        return Glyphs(images, np.cumsum(counts, dtype=np.int32) - counts, counts)

    def characters(self) -> dict[str, Sequence[Picture]]:
        """By a short hash, which knows a character again in another set."""
        each = np.split(self.images, self.first[1:])
        return {hashlib.sha256(own[0].tobytes()).hexdigest()[:10]: list(own) for own in each}


class GlyphSet(NamedTuple):
    trained: Glyphs
    held_out: Glyphs
    digest: str
    description: str


def shrink(image: Image.Image) -> Picture:
    """To grey, with the background black and the strongest ink white."""
    small = np.asarray(Image.fromarray(ink_of(image)).resize((SIDE, SIDE), Image.Resampling.BOX))
    return np.round(small * 255 / max(small.max(), 1e-6)).astype(np.uint8)


def _is_image(name: PurePosixPath) -> bool:
    hidden = any(part.startswith((".", "__MACOSX")) for part in name.parts)
    return name.suffix.lower() in _SUFFIXES and not hidden


def _files(path: Path) -> Iterator[tuple[PurePosixPath, int, Any]]:
    """Each image's name, its size, and something with its `read_bytes`."""
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        name = PurePosixPath(file.relative_to(path.parent if file == path else path).as_posix())
        if file.suffix.lower() == ".zip" and not file.name.startswith("."):
            root = zipfile.Path(io.BytesIO(file.read_bytes()))
            for member in root.root.infolist():
                if _is_image(PurePosixPath(member.filename)):
                    inside = PurePosixPath(member.filename)
                    yield inside, member.file_size, root / member.filename
        elif _is_image(name) and file.is_file():
            yield name, file.stat().st_size, file


def _pictures(path: Path) -> dict[bytes, PurePosixPath]:
    """Each different picture, and the name of its first file."""
    if not path.exists():
        raise UserError(f"cannot read {path}: there is no such folder or zip")
    pictures, name = dict[bytes, PurePosixPath](), PurePosixPath(path.name)
    try:
        files = list(_files(path))
        if len(files) > MAX_IMAGES:
            raise UserError(f"{path} has over {MAX_IMAGES:,} images; give a part of it")
        for name, size, file in sorted(files, key=lambda each: each[0]):
            if size > MAX_IMAGE_BYTES:
                raise UserError(f"{name} is past the limit of {MAX_IMAGE_BYTES // 10**6} MB")
            picture = shrink(ImageOps.exif_transpose(Image.open(io.BytesIO(file.read_bytes()))))
            if not picture.any():
                raise UserError(f"{name} is blank, like a removed card; take it out of {path}")
            pictures.setdefault(picture.tobytes(), name)
    except (
        OSError,
        RuntimeError,
        SyntaxError,  # Pillow's word for a damaged file
        zlib.error,
        zipfile.BadZipFile,
        Image.DecompressionBombError,
    ) as error:
        reason = "not an image" if isinstance(error, Image.UnidentifiedImageError) else error
        raise UserError(f"cannot read {name} in {path}: {reason}; replace or remove it") from None
    return pictures


def read_glyphs(path: Path, needed: int) -> GlyphSet:
    """With enough folders, each is a character, and its parent an alphabet. Otherwise each image
    is a character. A quarter of the alphabets are held out, or failing that, of the characters."""
    pictures = _pictures(path)
    by_folder = len({name.parts[-3:-1] for name in pictures.values()}) >= 2 * needed
    characters: dict[tuple[str, ...], list[Picture]] = defaultdict(list)
    for data, name in sorted(pictures.items()):
        key = name.parts[-3:-1] if by_folder else (hashlib.sha256(data).hexdigest(),)
        if key:  # an image beside the characters' folders is not one of them
            characters[key].append(np.frombuffer(data, np.uint8).reshape(SIDE, SIDE))
    keys = sorted(characters, key=lambda key: _scrambled("/".join(key)))
    if len(keys) < 2 * needed:
        raise UserError(
            f"{path} has {len(keys)} different glyphs; this board needs {needed} to train on "
            f"and {needed} to be scored on"
        )
    alphabets = sorted({key[0] for key in keys if len(key) == 2}, key=_scrambled)
    left_out = alphabets[: round(_HELD_OUT * len(alphabets))]
    held = {key for key in keys if key[0] in left_out}
    which = f"the alphabets {', '.join(sorted(left_out))}"
    if not needed <= len(held) <= len(keys) - needed:
        held = set(keys[: max(round(_HELD_OUT * len(keys)), needed)])
        which = f"{len(held):,} characters"
    parts = [
        Glyphs.of([characters[k] for k in keys if (k in held) == out]) for out in (False, True)
    ]
    digest = hashlib.sha256(b"".join(array.tobytes() for part in parts for array in part))
    description = f"{len(pictures):,} images of {len(keys):,} characters; {which} held out"
    return GlyphSet(parts[0], parts[1], digest.hexdigest(), description)


def _scrambled(name: str) -> bytes:
    return hashlib.sha256(name.encode(errors="replace")).digest()
