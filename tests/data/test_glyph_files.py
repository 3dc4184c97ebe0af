import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from neurotape import UserError
from neurotape.data.glyph_files import read_glyphs, shrink


def ink(seed):
    return np.random.default_rng(seed).random((64, 64)) < 0.05


def save(name, pixels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name)


def test_whole_alphabets_are_held_out_from_a_folder_or_overlapping_zips():
    for seed, (alphabet, letter, drawing) in enumerate(itertools.product("abcd", "xy", "12")):
        save(f"set/{alphabet}/{letter}/{drawing}.png", ~ink(seed))
    save("set/preview.png", ink(99))
    glyphs = read_glyphs(Path("set"), 2)
    assert glyphs.trained.drawings.tolist() == [2] * 6 and len(glyphs.held_out.images) == 4
    assert "the alphabets" in glyphs.description and np.median(glyphs.trained.images) == 0
    shutil.make_archive("zips/whole", "zip", "set")
    shutil.make_archive("zips/part", "zip", "set", "a")
    Path("zips/._whole.zip").write_text("left by a Mac")
    assert read_glyphs(Path("zips"), 2).digest == glyphs.digest


def test_ink_may_be_dark_light_or_opaque():
    for seed in range(4):
        save(f"dark/{seed}.PNG", ~ink(seed))
        save(f"light/{seed}.bmp", ink(seed))
        save(f"opaque/{seed}.png", np.uint8(ink(seed)[..., None] * [0, 0, 0, 255]))
    assert len({read_glyphs(Path(name), 2).digest for name in ("dark", "light", "opaque")}) == 1


def test_bad_glyphs_are_named():
    save("set/a.png", ink(0))
    with pytest.raises(UserError, match="has 1 different glyphs; this board needs 2"):
        read_glyphs(Path("set"), 2)
    Path("set/b.png").write_text("no picture")
    with pytest.raises(UserError, match=r"cannot read b\.png in set: not an image"):
        read_glyphs(Path("set"), 2)
    save("set/b.png", np.ones((9, 9), bool))
    with pytest.raises(UserError, match=r"b\.png is blank"):
        read_glyphs(Path("set"), 2)


ROW, COLUMN = np.mgrid[:64, :64] - 31.5
CROSS = (np.minimum(abs(ROW), abs(COLUMN)) < 3) & (np.maximum(abs(ROW), abs(COLUMN)) < 16)
DISC, CARD = np.hypot(ROW, COLUMN) < 30, np.maximum(abs(ROW), abs(COLUMN)) < 20


def layered(grey, alpha):
    return np.uint8(np.dstack([grey, grey, grey, alpha]))


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("deep.png", np.uint16(np.where(CROSS, 3000, 50000))),
        ("deep.pgm", np.uint16(np.where(CROSS, 4000, 300))),
        ("real.tiff", np.float32(np.where(CROSS, 0.2, 0.8))),
        ("light-card.png", layered(255 * (CARD & ~CROSS), 255 * CARD)),
        ("dark-disc.png", layered(255 * (CROSS | ~DISC), 255 * DISC)),
        ("cut-out.png", layered(0 * CROSS, 255 * (DISC & ~CROSS))),
        ("veiled.png", layered(0 * CROSS, np.where(CROSS, 200, 30))),
        ("two-colours.png", layered(200 * (ROW > 8), 255 * CROSS)),
    ],
)
def test_depth_and_transparency_give_the_plain_picture(name, pixels):
    save(name, pixels)
    with Image.open(name) as image:
        np.testing.assert_allclose(shrink(image), shrink(Image.fromarray(CROSS)), atol=1)
