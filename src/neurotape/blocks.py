"""An update is computed in blocks of episodes small enough to stay in a core's cache.

Cores share out the blocks, and the blocks' results are added in one fixed order, so the
result is the same, bit for bit, on any number of cores.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Int, PyTree

from neurotape.jax_settings import with_jax_settings

CORES = "NEUROTAPE_CORES"  # in a worker's environment: how many it may use
_LARGEST_BLOCK = 640
_LARGEST_GPU_BLOCK = 8192
_SMALLEST_BLOCK = 128
_MOST_ENVIRONMENTS = 64  # in a block of an agent's
_CPU_OPTIONS = {"xla_cpu_prefer_vector_width": 512}
# XLA's library of kernels rounds a long sum differently on each number of threads.
_OWN_SUMS = {"xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_DOT"}
_AXIS = "cores"
_WHOLE = jax.sharding.PartitionSpec()


def jit(function: Callable[..., Any], *, own_sums: bool = True) -> Callable[..., Any]:
    options = _CPU_OPTIONS | (_OWN_SUMS if own_sums else {})
    return jax.jit(function, compiler_options=options if jax.default_backend() == "cpu" else None)


def on_the_cpu() -> AbstractContextManager[Any]:
    """For long chains of tiny steps, each of which would cost a GPU the launch of a kernel."""
    try:
        return jax.default_device(jax.local_devices(backend="cpu")[0])
    except RuntimeError:  # JAX_PLATFORMS leaves it out
        return nullcontext()


@contextmanager
def spare_core() -> Iterator[Callable[[Callable[[], Any]], Callable[[], Any]]]:
    """Yields a function that starts a job, and returns another that waits for its result.

    Without a spare core, the job is done when it is first waited for.
    """
    if int(os.environ.get(CORES, 1)) == 1:
        yield cache
        return
    with ThreadPoolExecutor(1) as pool:
        yield lambda job: pool.submit(with_jax_settings(job)).result


@dataclass(frozen=True)
class Blocks:
    count: int
    size: int
    cores: int = 1

    @staticmethod
    def plan(episodes: int, group: int, devices: int) -> "Blocks":
        """Equal blocks of whole groups, and on a CPU an even number of them where possible."""
        counts = [
            count
            for count in range(1, episodes // _SMALLEST_BLOCK + 1)
            if episodes % (count * group) == 0
        ]
        on_cpu = jax.default_backend() == "cpu"
        largest = _LARGEST_BLOCK if on_cpu else _LARGEST_GPU_BLOCK
        small = [count for count in counts if episodes // count <= largest]
        count = min(small, key=lambda n: (on_cpu and n % 2, n), default=max(counts, default=1))
        return Blocks.shared(count, episodes // count, devices)

    @staticmethod
    def at_most(episodes: int, most: int, devices: int) -> "Blocks":
        """The largest equal blocks of at most so many; on a GPU, one."""
        most = max(most, 1) if jax.default_backend() == "cpu" else episodes
        size = max(size for size in range(1, most + 1) if episodes % size == 0)
        return Blocks.shared(episodes // size, size, devices)

    @staticmethod
    def shared(count: int, size: int, devices: int) -> "Blocks":
        """On as many of the devices as can take equal shares."""
        return Blocks(count, size, max(n for n in range(1, devices + 1) if count % n == 0))

    @property
    def _mesh(self) -> jax.sharding.Mesh:
        return jax.sharding.Mesh(np.array(jax.local_devices()[: self.cores]), (_AXIS,))

    def place(self, arrays: PyTree) -> PyTree:
        """Put a copy on each core."""
        return jax.device_put(arrays, jax.sharding.NamedSharding(self._mesh, _WHOLE))

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Compile a function, which may call `own` and `total`, to run on every core at once."""
        if self.cores > 1:
            function = jax.shard_map(
                function, mesh=self._mesh, in_specs=_WHOLE, out_specs=_WHOLE, check_vma=False
            )
        compiled = jit(function, own_sums=False)  # a block's are short, and much faster so
        # Arguments placed as the results are do not cause a second compilation.
        return lambda *arguments: compiled(*self.place(arguments))

    def own(self) -> Int[Array, " blocks"]:
        """The numbers of the blocks that this core computes."""
        share = self.count // self.cores
        return jnp.arange(share) + (share * jax.lax.axis_index(_AXIS) if self.cores > 1 else 0)

    def sum_apart(self, compiled: Callable[..., PyTree], shared: PyTree, batch: PyTree) -> PyTree:
        """Sum `compiled(shared, block)` over the blocks of a batch whose second axis is episodes.

        Every core runs the same program. One program that spans cores is compiled differently for
        each number of them, which changed the last bits of an NTM's gradient.
        """

        @with_jax_settings  # a new thread has the host program's
        def on(core: int) -> list[PyTree]:
            device, share = jax.local_devices()[core], self.count // self.cores
            placed, results = jax.device_put(shared, device), []
            for first in np.arange(core * share, (core + 1) * share) * self.size:
                block = [part[:, first : first + self.size] for part in batch]
                results.append(jax.device_get(compiled(placed, block)))
            return results

        if self.cores == 1:
            results = on(0)
        else:
            with ThreadPoolExecutor(self.cores) as pool:
                results = [result for share in pool.map(on, range(self.cores)) for result in share]
        return jax.tree.map(lambda *parts: sum(parts), *results)

    def total(self, per_block: PyTree) -> PyTree:
        """Sum over the first axis, across all cores."""
        first, unravel = ravel_pytree(jax.tree.map(lambda leaf: leaf[0], per_block))
        flat = jax.vmap(lambda block: ravel_pytree(block)[0])(per_block)
        if self.cores > 1:
            flat = jax.lax.all_gather(flat, _AXIS, tiled=True)
        ordered, _ = jax.lax.scan(lambda sum_, row: (sum_ + row, None), jnp.zeros_like(first), flat)
        return unravel(ordered)


def in_blocks(environments: Int[Array, " environments"]) -> Int[Array, "blocks size"]:
    """An agent uses one core: one program across several would round differently for each count."""
    plan = Blocks.at_most(len(environments), _MOST_ENVIRONMENTS, devices=1)
    return environments.reshape(plan.count, plan.size)
