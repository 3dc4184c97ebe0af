import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from neurotape import UserError
from neurotape.data.glyph_files import read_glyphs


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
