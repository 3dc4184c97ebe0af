"""In a user's program, neurotape neither changes JAX's settings nor depends on them."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import jax
import numpy as np
import pytest
from support import HERE, ROOT, arrays_of

import neurotape
from neurotape.jax_settings import jax_settings
from neurotape.runs import compilation

RESULTS = ROOT / "results"
HOST = f"""
import jax, neurotape
before = dict(jax.config.values)
neurotape.load({str(RESULTS / "dnc-copy")!r})
neurotape.load({str(RESULTS / "induce-reverse")!r})([1, 2], engine="neural")
neurotape.Computer(["r0"])
assert dict(jax.config.values) == before
"""


@contextmanager
def unusual_host():
    with (
        jax.enable_x64(True),
        jax.default_prng_impl("rbg"),
        jax.threefry_partitionable(False),
        jax.numpy_dtype_promotion("strict"),
    ):
        yield


def test_the_host_keeps_its_settings_and_nothing_of_its_is_stored():
    variables = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    variables["XDG_CACHE_HOME"] = str(Path("cache").resolve())
    subprocess.run([sys.executable, "-c", HOST], env=variables, check=True)
    assert not Path("cache").exists()


def test_training_in_the_host_does_not_set_its_process_up(monkeypatch):
    monkeypatch.setattr(compilation, "_owned", False)
    monkeypatch.setattr(compilation, "_prepared_cache", None)
    neurotape.train("nvm", "swap", epochs=20, **HERE)


@pytest.mark.parametrize(
    ("model", "task", "sizes"),
    [("nvm", "swap", {"epochs": 20}), ("lstm", "copy", {"steps": 2, "units": 4, "length": 2})],
)
def test_the_host_s_settings_do_not_change_a_run(model, task, sizes):
    usual = neurotape.train(model, task, **sizes, **HERE)
    with unusual_host():
        run = neurotape.train(model, task, **sizes, **HERE)
        assert run.evaluate()["score"] == usual.score
    assert arrays_of(run, 0) == arrays_of(usual, 0)


def test_answers_in_64_bit_mode_which_holds_again_between_them():
    with unusual_host():
        computer = neurotape.Computer.load(ROOT / "examples" / "assembly" / "reverse.nvm")
        assert computer.run(input="a b c").output == ["c", "b", "a"]
        answers = neurotape.load(RESULTS / "induce-reverse").answers(["1 2"], engine="neural")
        assert next(answers) == ["2", "1"] and jax.config.jax_enable_x64
        player = neurotape.load(RESULTS / "merlin-memory-game").player()
        assert player.act(np.zeros((32, 32, 1), np.uint8)) in range(16)


def test_products_on_an_accelerator_keep_full_precision(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    with jax.default_matmul_precision("bfloat16"):
        with jax_settings():
            assert jax.config.jax_default_matmul_precision == "float32"
        assert jax.config.jax_default_matmul_precision == "bfloat16"
