"""A user's JAX environment, compiled with an agent or stepped as a Gymnasium environment."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from neurotape.errors import UserError, import_extra
from neurotape.rl.spaces import Observation, Outcome, Spaces
from neurotape.worlds.jax_libraries import Gymnax, Xminigrid
from neurotape.worlds.layout import Layout
from neurotape.worlds.world import JaxEnvironment, World

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = import_extra("gymnasium", "gym")

Leaves = list[Array]
_PROTOCOL = (
    "reset(key) must return (state, observation), and step(state, action, key) must return "
    "(state, observation, reward, terminated, truncated), with the same shapes at every step"
)


def _space(declared: Any, example: Any = None) -> Any:
    """A Gymnasium space. A Box takes the example's shape, since gymnax's are not always right."""
    spaces, inner = gymnasium.spaces, getattr(declared, "spaces", None)
    if isinstance(example, Mapping):
        return spaces.Dict({k: _space(inner and inner.get(k), v) for k, v in example.items()})
    if isinstance(example, tuple | list):
        return spaces.Tuple([_space(inner and inner[n], v) for n, v in enumerate(example)])
    if isinstance(declared, gymnasium.Space):
        return declared
    if hasattr(declared, "n"):
        return spaces.Discrete(int(declared.n))
    like = declared if example is None else example
    shape, whole = tuple(like.shape), np.dtype(like.dtype).kind in "iub"
    dtype: Any = (np.uint8 if like.dtype == bool else like.dtype) if whole else np.float32
    widest = (np.iinfo(dtype).min, np.iinfo(dtype).max) if whole else (-np.inf, np.inf)
    try:
        low, high = (np.broadcast_to(getattr(declared, end), shape) for end in ("low", "high"))
        low, high = np.clip(low, *widest), np.clip(high, *widest)
    except (AttributeError, ValueError):
        low, high = (np.full(shape, end) for end in widest)
    return spaces.Box(np.asarray(low, dtype), np.asarray(high, dtype), shape, dtype)


def _is_key(leaf: Any) -> bool:
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


class Traced:
    """Checked once. Its state is a list of integer arrays, as any checkpoint can hold.

    Keys become their data, and floats their bits, since a state may well hold an infinity.
    """

    def __init__(self, environment: JaxEnvironment, name: str) -> None:
        self.environment = environment
        self._structure: Any
        try:
            self.action_space = _space(environment.action_space)
            self.action_dtype = jax.dtypes.canonicalize_dtype(self.action_space.dtype)
            first, after = jax.eval_shape(self._two_steps, jax.random.key(0))
            self._leaves, self._structure = jax.tree.flatten(after[0])
            declared = getattr(environment, "observation_space", None)
            self.observation_space = _space(declared, first[1])
            self.reset, self.step = jax.jit(self._reset), jax.jit(self._step)
            state = jax.eval_shape(self.reset, jax.random.key(0))[0]
            jax.eval_shape(self.step, state, self._idle(), jax.random.key(0))
        except UserError:
            raise
        except Exception as error:
            cause = str(error).partition("\n")[0]
            raise UserError(
                f"cannot compile {name}: {type(error).__name__}: {cause}"
                + f" ({_PROTOCOL})" * (not isinstance(environment, Gymnax | Xminigrid))
            ) from error

    def _idle(self) -> Array:
        return jnp.zeros(self.action_space.shape, self.action_dtype)

    @jax.numpy_rank_promotion("allow")
    def _two_steps(self, key: PRNGKeyArray) -> Any:
        """A state that starts as `0` may become a float, so types are taken from later on."""
        first: Any = self.environment.reset(key)
        after = first
        for _ in range(2):
            after = self.environment.step(jax.tree.map(jnp.asarray, after[0]), self._idle(), key)
        return first, after

    def _packed(self, state: Any) -> Leaves:
        def packed(leaf: Any, like: Any) -> Array:
            if _is_key(like):
                return jax.random.key_data(leaf)
            leaf = jnp.broadcast_to(jnp.asarray(leaf).astype(like.dtype), like.shape)
            return leaf.view(f"int{8 * leaf.itemsize}") if eqx.is_inexact_array(leaf) else leaf

        return list(map(packed, self._structure.flatten_up_to(state), self._leaves))

    def unpacked(self, state: Leaves) -> Any:
        return self._structure.unflatten(
            jax.random.wrap_key_data(leaf) if _is_key(like) else leaf.view(like.dtype)
            for leaf, like in zip(state, self._leaves, strict=True)
        )

    @jax.numpy_rank_promotion("allow")
    def _reset(self, key: PRNGKeyArray) -> tuple[Leaves, Any]:
        state, observation = self.environment.reset(key)
        return self._packed(state), observation

    @jax.numpy_rank_promotion("allow")
    def _step(self, state: Leaves, action: Array, key: PRNGKeyArray) -> tuple[Any, ...]:
        state, observation, reward, *ends = self.environment.step(self.unpacked(state), action, key)
        terminated, truncated = (jnp.asarray(end).astype(bool).reshape(()) for end in ends)
        reward = jnp.asarray(reward).astype(float).reshape(())
        return self._packed(state), observation, reward, terminated, truncated


@final
class JaxWorld(World):
    """Read through a layout, and cut off after `longest` steps if that is set."""

    traced: Traced = eqx.field(static=True)
    layout: Layout = eqx.field(static=True)
    longest: int | None = eqx.field(static=True, default=None)
    may_fail: ClassVar[bool] = True

    @property
    def spaces(self) -> Spaces:
        return self.layout.spaces

    @jax.numpy_rank_promotion("allow")
    def _observed(self, observation: Any) -> tuple[Observation, Array]:
        """With whether it is sound."""
        parts = self.layout.parts_in([observation], jnp)
        seen = jax.tree.map(lambda batch: jnp.asarray(batch[0]), self.layout.observe_parts(parts))
        within = (seen.categories >= 0) & (seen.categories < np.array(self.spaces.categories, int))
        return seen, jnp.stack([within.all(), *(jnp.isfinite(part).all() for part in parts)]).all()

    def reset(self, key: PRNGKeyArray) -> tuple[Any, Observation]:
        state, observation = self.traced.reset(key)
        return (state, jnp.zeros((), int)), self._observed(observation)[0]

    def step(self, state: Any, action: Any, key: PRNGKeyArray) -> tuple[Any, Outcome]:
        (inner, time), part = state, self.layout.action
        action = part.from_policy(action).astype(self.traced.action_dtype).reshape(part.shape)
        inner, observation, reward, terminated, truncated = self.traced.step(inner, action, key)
        seen, sound = self._observed(observation)
        truncated |= time + 1 == (self.longest or -1)
        return (inner, time + 1), Outcome(
            seen, jnp.where(sound, reward, jnp.nan), terminated, truncated
        )


class Stepped(gymnasium.Env):
    """One step at a time, for a survey, demonstrations and pictures."""

    def __init__(self, traced: Traced) -> None:
        self._traced = traced
        self.observation_space, self.action_space = traced.observation_space, traced.action_space
        renders = callable(getattr(traced.environment, "render", None))
        self.metadata = {"render_modes": ["rgb_array"] * renders, "render_fps": 8}

    def _key(self) -> PRNGKeyArray:
        seed: Any = self.np_random.integers(2**32, size=2, dtype=np.uint32)
        return jax.random.wrap_key_data(seed)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._state, observation = self._traced.reset(self._key())
        return jax.device_get(observation), {}

    def step(self, action: Any) -> Any:
        action = np.asarray(action, self._traced.action_dtype)
        self._state, *outcome = self._traced.step(self._state, action, self._key())
        return *jax.device_get(outcome), {}

    def render(self) -> Any:
        return self._traced.environment.render(self._traced.unpacked(self._state))  # type: ignore[attr-defined]
