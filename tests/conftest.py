import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from neurotape.runs.compilation import own_process, prepare_jax

# Set in the environment, so that worker processes obey them too.
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
os.environ["JAX_COMPILATION_CACHE_DIR"] = str(Path(__file__).parents[1] / ".pytest_cache" / "jax")
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # several processes share any GPU
own_process()  # before any test module starts JAX

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _prepared_as_for_a_run():
    prepare_jax()


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and returns its exit status, stdout and stderr."""
    from neurotape.cli.main import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return run
