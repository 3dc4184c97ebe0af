"""What an agent perceives at a step, its encoding, and MERLIN's reconstruction of it."""

from dataclasses import replace
from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from neurotape.agents.patches import LIKENESS, Field, PatchEncoder, cells_of, patches_of
from neurotape.agents.settings import Settings
from neurotape.agents.signature import Signer, hues
from neurotape.agents.statistics import RunningStatistics
from neurotape.agents.vision import ImageDecoder, ImageEncoder, resized, with_chroma
from neurotape.errors import UserError
from neurotape.nn.mlp import Vector, joined, linear
from neurotape.rl import noise
from neurotape.rl.actions import Choices, JointChoices, Scalar
from neurotape.rl.spaces import Observation, Spaces
from neurotape.rl.trajectory import TimeStep

_REWARD_INPUTS = 2


def feedback_size(spaces: Spaces) -> int:
    return spaces.actions.width + _REWARD_INPUTS


def _plain(observation: Observation, spaces: Spaces) -> Vector:
    """The reals, then the categories, one-hot."""
    if not spaces.categories:
        return observation.reals
    return joined(observation.reals, Choices(spaces.categories).encode(observation.categories))


def _fields(spaces: Spaces, seen: Observation, side: int) -> tuple[Field, ...]:
    images = (patches_of(image, side) for image in seen.images)
    return (*images, *(cells_of(grid, seen) for grid in spaces.grids))


def _outside_grids(spaces: Spaces, views: int) -> Int[np.ndarray, " inputs"]:
    """Among the plain inputs, where each real has so many views."""
    reals, categories = np.ones(spaces.reals, bool), np.ones(len(spaces.categories), bool)
    for grid in spaces.grids:
        reals.reshape(views, -1)[:, grid.reals] = categories[grid.categories] = False
    return np.flatnonzero(np.append(reals, np.repeat(categories, np.array(spaces.categories, int))))


class Encoding(NamedTuple):
    signature: Vector  # of each image
    code: Vector  # of each image, and of the rest of the observation
    feedback: Vector
    observation: Any = None  # without its images
    fields: tuple[Field, ...] = ()  # its images and grids, if they are seen as patches
    likenesses: Any = None  # of all their cells

    @property
    def likeness(self) -> Float[Array, "*time likeness"]:
        """Of the whole view, with a root mean square of 1."""
        return self.code[..., :0] if self.likenesses is None else self.likenesses.mean(axis=-2)

    @property
    def vector(self) -> Vector:
        return joined(self.signature, self.code, self.feedback)


@final
class Encoder(eqx.Module):
    images: tuple[ImageEncoder, ...]
    patches: tuple[PatchEncoder, ...]  # in their place, and for each grid
    plain: eqx.nn.Linear | None
    signers: tuple[Signer, ...]
    statistics: RunningStatistics | None
    spaces: Spaces = eqx.field(static=True)  # of what `rescaled` gives
    side: int = eqx.field(static=True)
    hues: int = eqx.field(static=True)
    fields: tuple[tuple[int, int], ...] = eqx.field(static=True)  # their shapes
    signature_size: int = eqx.field(static=True)
    code_size: int = eqx.field(static=True)
    size: int = eqx.field(static=True)

    def __init__(self, spaces: Spaces, settings: Settings, key: PRNGKeyArray) -> None:
        if settings.joint_actions and isinstance(spaces.actions, Choices):
            spaces = replace(spaces, actions=JointChoices(spaces.actions.sizes))
        running = settings.running_statistics and spaces.reals
        self.statistics = RunningStatistics.empty(spaces.reals) if running else None
        spaces = replace(spaces, reals=2 * spaces.reals) if running else spaces
        for_plain, *keys = jax.random.split(key, 2 * len(spaces.images) + 1)
        channels, side = [shape[-1] for shape in spaces.images], settings.image_size
        self.images, self.fields = (), ()
        if settings.vision == "patches":
            fields = _fields(spaces, spaces.blank, side)
            self.fields = tuple((len(field), field.shape[1]) for field in fields)
        else:
            self.images = tuple(ImageEncoder(depth, settings, keys.pop()) for depth in channels)
            spaces = replace(spaces, grids=())
        self.patches = tuple(
            PatchEncoder(*shape, settings.embedding, jax.random.fold_in(for_plain, number))
            for number, shape in enumerate(self.fields)
        )
        plain = len(_outside_grids(spaces, 1 + bool(running)))
        self.plain = linear(plain, settings.embedding, key=for_plain) if plain else None
        signed = channels if settings.signature else []
        self.hues = settings.signature if settings.signature_of == "hues" else 0
        if self.hues and set(channels) - {3}:
            raise UserError("a signature of hues needs RGB images; give --signature-of shape")
        self.signers = tuple(
            Signer(depth, settings, keys.pop()) for depth in signed if not self.hues
        )
        self.spaces, self.side = spaces, side
        self.signature_size = settings.signature * len(signed)
        self.code_size = settings.embedding * (len(self.images or self.patches) + bool(plain))
        keyed = self.signature_size + LIKENESS * bool(self.patches)
        self.size = keyed + self.code_size + feedback_size(spaces)

    @property
    def cells(self) -> int:
        return sum(cells for cells, _ in self.fields)

    def rescaled(self, timestep: TimeStep) -> TimeStep:
        """With the running view of the reals beside the first."""
        if self.statistics is None:
            return timestep
        seen = timestep.observation
        reals = joined(seen.reals, self.statistics(seen.reals))
        return timestep._replace(observation=seen._replace(reals=reals))

    def __call__(self, timestep: TimeStep, fields: tuple[Field, ...] = ()) -> Encoding:
        """Only `contrast` trains the signatures. A replay may give the `fields` that were found."""
        images = [resized(image, self.side) for image in timestep.observation.images]
        codes = [encoder(image) for encoder, image in zip(self.images, images, strict=False)]
        likenesses = None
        if self.patches:
            fields = fields or _fields(self.spaces, timestep.observation, self.side)
            found = [encoder(field) for encoder, field in zip(self.patches, fields, strict=True)]
            codes, cells = [code for code, _ in found], jnp.vstack([cells for _, cells in found])
            likenesses = cells * jax.lax.rsqrt(jnp.mean(cells.mean(axis=0) ** 2) + 1e-5)
        if self.plain:
            inputs = _plain(self.rescaled(timestep).observation, self.spaces)
            if self.spaces.grids:
                inputs = inputs[_outside_grids(self.spaces, 1 + bool(self.statistics))]
            codes.append(jnp.tanh(self.plain(inputs)))
        signatures = joined(
            *(sign(image) for sign, image in zip(self.signers, images, strict=False)),
            *(hues(image, self.hues) for image in images if self.hues),
        )
        plain = timestep.observation._replace(images=())
        signatures = jax.lax.stop_gradient(signatures)
        return Encoding(signatures, joined(*codes), timestep.feedback, plain, fields, likenesses)

    def contrast(self, seen: Observation, seed: noise.Seed) -> Scalar:
        """Of a batch of unrelated observations."""
        pairs = zip(self.signers, seen.images, strict=False)
        return jnp.array([sign.contrast(images, self.side, seed) for sign, images in pairs]).sum()


@final
class Decoder(eqx.Module):
    images: tuple[ImageDecoder, ...]
    plain: eqx.nn.Linear
    spaces: Spaces = eqx.field(static=True)
    side: int = eqx.field(static=True)

    def __init__(self, spaces: Spaces, settings: Settings, key: PRNGKeyArray) -> None:
        *keys, key = jax.random.split(key, len(spaces.images) + 1)
        shapes = zip(spaces.images, keys, strict=True)
        self.images = tuple(ImageDecoder(shape[-1], settings, key) for shape, key in shapes)
        size = feedback_size(spaces) + spaces.reals + sum(spaces.categories)
        self.plain = linear(settings.width, size, key=key)
        self.spaces, self.side = spaces, settings.image_size

    @property
    def pixels(self) -> int:
        return sum(self.side**2 * shape[-1] for shape in self.spaces.images)

    def errors(self, z: Vector, timestep: TimeStep) -> tuple[Scalar, Scalar]:
        """The negative log likelihoods of the observation, and of the last action and reward."""
        spaces, seen, width = self.spaces, timestep.observation, self.spaces.actions.width
        ends = [width, feedback_size(spaces), feedback_size(spaces) + spaces.reals]
        action, reward, reals, categories = jnp.split(self.plain(z), ends)
        error = optax.l2_loss(reals, seen.reals).sum()
        if spaces.categories:
            error -= Choices(spaces.categories).log_prob(categories, seen.categories)
        for decoder, image in zip(self.images, seen.images, strict=True):
            wanted = with_chroma(resized(image, self.side), decoder.chroma)
            error += optax.sigmoid_binary_cross_entropy(decoder(z), wanted).sum()
        of_reward = optax.l2_loss(reward, timestep.feedback[width:]).sum()
        return error, spaces.actions.error(action, timestep.last_action) + of_reward
