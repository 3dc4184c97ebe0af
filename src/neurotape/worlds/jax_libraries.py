"""The environments of gymnax and of XLand-MiniGrid, in our protocol."""

import dataclasses
import inspect
from collections.abc import Mapping
from typing import Any

from jaxtyping import Array, PRNGKeyArray

from neurotape.errors import UserError, import_extra
from neurotape.user_code import import_module
from neurotape.worlds.world import JaxEnvironment


class Gymnax(JaxEnvironment):
    def __init__(self, inner: Any, params: Any) -> None:
        self.inner, self.params = inner, params
        self.action_space = inner.action_space(params)
        self.observation_space = inner.observation_space(params)

    def reset(self, key: PRNGKeyArray) -> tuple[Any, Any]:
        observation, state = self.inner.reset(key, self.params)
        return state, observation

    def step(self, state: Any, action: Array, key: PRNGKeyArray) -> tuple[Any, Any, Any, Any, Any]:
        """Five values do not tell a time-out from an end, so it counts as an end."""
        observation, state, reward, *ends, info = self.inner.step(key, state, action, self.params)
        terminated, truncated = ends if len(ends) == 2 else (*ends, False)
        # At an end, gymnax has already reset the environment.
        observation = (info or {}).get("final_observation", observation)
        return state, observation, reward, terminated, truncated


class Xminigrid(JaxEnvironment):
    def __init__(self, inner: Any, params: Any) -> None:
        self.inner, self.params = inner, params
        self.action_space = import_extra("gymnasium", "gym").spaces.Discrete(
            inner.num_actions(params)
        )

    def reset(self, key: PRNGKeyArray) -> tuple[Any, Any]:
        timestep = self.inner.reset(self.params, key)
        return timestep, timestep.observation

    def step(self, state: Any, action: Array, key: PRNGKeyArray) -> tuple[Any, Any, Any, Any, Any]:
        timestep = self.inner.step(self.params, state, action)
        terminated = timestep.last() & (timestep.discount == 0)
        return timestep, timestep.observation, timestep.reward, terminated, timestep.last()

    def render(self, state: Any) -> Any:
        return self.inner.render(self.params, state)


def make(library: str, name: str, kwargs: Mapping[str, Any]) -> tuple[Any, Any]:
    """An environment and its parameters. `kwargs` may set the fields of either."""
    module, _, name = name.rpartition(":")
    package = import_extra(library, None)
    if module:
        import_module(module)
    fields = (
        {field.name for field in dataclasses.fields(package.make(name)[1])} if kwargs else set()
    )
    environment, params = package.make(name, **{k: v for k, v in kwargs.items() if k not in fields})
    return environment, dataclasses.replace(
        params, **{k: kwargs[k] for k in fields & kwargs.keys()}
    )


def adapted(environment: Any, params: Any = None) -> JaxEnvironment:
    """Known by its methods, since forks and users' own classes share no base."""
    usual = getattr(environment, "default_params", None)
    if hasattr(environment, "observation_shape") and callable(usual):
        return Xminigrid(environment, usual() if params is None else params)
    if callable(getattr(environment, "action_space", None)):
        return Gymnax(environment, usual if params is None else params)
    reset = getattr(environment, "reset", None)
    takes_a_key = callable(reset) and {"key", "rng"} & inspect.signature(reset).parameters.keys()
    if isinstance(environment, JaxEnvironment) or takes_a_key:
        return environment
    raise UserError(
        f"{type(environment).__name__} is not an environment; give one gymnasium.Env, "
        "neurotape.JaxEnvironment or gymnax environment, or a class or function that makes one"
    )
