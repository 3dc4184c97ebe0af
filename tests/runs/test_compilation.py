import os
import subprocess
import sys
from pathlib import Path

from neurotape.runs.compilation import trim

WORKER = """
import jax
from neurotape.runs.compilation import own_process, prepare_jax
own_process()
prepare_jax()
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
def double(x):
    return 2 * x
jax.jit(double)(1.0)
"""


def test_a_damaged_entry_is_replaced_without_a_word():
    variables = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    variables["XDG_CACHE_HOME"] = str(Path.cwd())
    subprocess.run([sys.executable, "-c", WORKER], env=variables, check=True)
    (entry,) = Path("neurotape").glob("jit_double-*-cache")
    entry.write_bytes(entry.read_bytes()[:20])
    done = subprocess.run([sys.executable, "-c", WORKER], env=variables, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"") and entry.stat().st_size > 20


def test_the_least_recently_used_entries_go_first():
    for name, used in (("a-cache", 3), ("b-cache", 1), ("c-cache", 2), ("notes", 0)):
        Path(name).write_bytes(bytes(10))
        os.utime(name, (used, used))
    trim(Path(), 25)
    assert {path.name for path in Path().iterdir()} == {"a-cache", "c-cache", "notes"}
