import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from neurotape.agents import acting, family
from neurotape.agents.family import make_agent
from neurotape.agents.predictor import Normal
from neurotape.agents.settings import MODELS, Settings
from neurotape.agents.trainer import prediction_loss
from neurotape.data.glyph_files import Glyphs
from neurotape.rl.objective import losses_of, targets_of
from neurotape.worlds.memory_game import MemoryGame

PICTURES = np.random.default_rng(0).integers(256, size=(4, 1, 32, 32), dtype=np.uint8)
GAME = jax.device_put(MemoryGame(Glyphs.of(PICTURES), cards=4))  # six moves
SEED, KEY = jnp.zeros(2, jnp.uint32), jax.random.key(0)
TINY = {"cards": 4, "units": 5, "embedding": 6, "head_units": 4, "image_size": 8, "window": 4}


def make(model, preset="default", **chosen):
    memory = {"width": 3, "rows": 4} if "rows" in MODELS[model].names else {}
    memory |= {"cell": "equinox.nn:GRUCell"} if model == "rl-cell" else {}
    cell = eqx.nn.GRUCell if model == "rl-cell" else None
    if preset == "gated":
        preset, chosen = "default", chosen | {"gated": True, "vision": "patches"}
    settings = Settings(**family.resolve(model, "memory-game", preset, TINY | memory | chosen))
    return jax.jit(lambda: make_agent(model, GAME.spaces, settings, KEY, cell))(), settings


@jax.jit
def second_window(agent):
    """It starts within an episode, and runs into the next."""
    start = acting.begin(agent, GAME, KEY)
    windows = jax.lax.scan(
        lambda now, _: acting.collect(agent, GAME, now, SEED, 4, 1.0), start, length=2
    )[1]
    return jax.tree.map(lambda leaf: leaf[1], windows)


def losses(agent, window, settings):
    return losses_of(
        agent, window, targets_of(window, 1.0, settings.discount, settings.trace_decay), settings
    )


def predicted(agent, window, settings):
    return prediction_loss(
        agent, window, targets_of(window, 1.0, settings.discount, settings.trace_decay)
    )


def size(tree):
    return sum(float(np.abs(leaf).sum()) for leaf in jax.tree.leaves(tree))


@pytest.mark.parametrize(
    ("model", "preset"),
    [
        *((model, "default") for model in MODELS),
        ("merlin", "paper"),
        ("rl-mem", "gated"),
        ("merlin", "gated"),
    ],
)
def test_the_first_replay_has_ratio_one_and_nothing_outlives_an_episode(model, preset):
    agent, settings = make(model, preset)
    window = second_window(agent)
    assert window.steps.timestep.first.tolist() == [False, False, True, False]
    assert size(window.start) > 0
    replayed = jax.jit(lambda own: losses(agent, own, settings))
    assert replayed(window).kl < 1e-9

    upset = window._replace(
        start=jax.tree.map(lambda leaf: leaf + (0.5 if leaf.dtype == "f" else 1), window.start)
    )
    assert replayed(upset).entropy != replayed(window).entropy
    new = jax.tree.map(lambda leaf: jnp.roll(leaf, -2, axis=0), window.steps)
    assert replayed(upset._replace(steps=new)) == replayed(window._replace(steps=new))


@pytest.mark.parametrize(
    "chosen",
    [
        {},
        {"own_critic": False, "store_mean": False},
        {"gradient_stop": False},
        {"preset": "gated"},
        {"preset": "gated", "gradient_stop": False},
    ],
    ids=str,
)
def test_no_policy_gradient_reaches_the_predictor_nor_the_reverse(chosen):
    agent, settings = make("merlin", **chosen)
    window = second_window(agent)

    def objectives(own):
        each = losses(own, window, settings)
        return jnp.array(
            [each.policy + each.value + each.entropy, predicted(own, window, settings)]
        )

    both = jax.jit(jax.jacrev(objectives))(agent)
    of_policy, of_predictor = (jax.tree.map(lambda leaf, n=n: leaf[n], both) for n in range(2))
    policy, predictor = of_policy.policy, of_predictor.predictor
    readers = (
        (policy.core.heads, predictor.heads)
        if settings.gated
        else (policy.reader, predictor.reader)
    )
    assert min(map(size, readers)) > 0
    assert (size((of_policy.encoder, of_policy.predictor)) == 0) == settings.gradient_stop
    assert size(of_predictor.policy) == size(both.encoder.signers) == 0


def test_a_replay_has_the_gradient_of_a_plain_loop():
    agent, _ = make("rl-mem")
    start, steps, _ = second_window(agent)

    def plain(own):
        def step(state, timestep):
            state, activations = own.core_step(
                state, own.encoder(timestep), timestep.first, jnp.zeros(0)
            )
            return state, own.heads(activations).value

        return jax.lax.scan(step, start, steps.timestep)[1].sum()

    def replayed(own):
        return own.policy_outputs(start, steps.timestep, steps.decision).value.sum()

    wanted, got = (jax.jit(jax.grad(own))(agent) for own in (plain, replayed))
    assert size(wanted.core.writer) > 0 and size(wanted.core.reader.order) > 0
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), wanted, got)


def test_the_kl_and_clip_fraction_are_of_the_ratio_to_the_acting_policy():
    agent, settings = make("rl-lstm")
    window, ratios = second_window(agent), np.array([1, 1.1, 1.5, 0.5], np.float32)
    taken = window.steps.decision
    steps = window.steps._replace(decision=taken._replace(log_prob=taken.log_prob - np.log(ratios)))
    found = losses(agent, window._replace(steps=steps), settings)
    assert found.kl == pytest.approx(np.mean(ratios - 1 - np.log(ratios)), abs=1e-5)
    assert found.clip_fraction == 0.5


def test_the_lesions():
    agent, settings = make("merlin", memory=False, reconstruction=False, return_weight=0.0)
    assert agent.policy.reader is None and agent.predictor.reader is None
    window = second_window(agent)
    gradient = jax.jit(jax.grad(lambda own, seen: predicted(own, seen, settings)))
    richer = window._replace(steps=window.steps._replace(reward=window.steps.reward + 1))
    plain, other = gradient(agent, window), gradient(agent, richer)
    assert size(plain.predictor.decoder) == 0
    assert size(plain.encoder) == size(other.encoder) > 0
    assert size(plain.predictor.baseline) != size(other.predictor.baseline)


def test_the_lesions_of_gated_merlin():
    agent, settings = make("merlin", "gated", memory=False, reconstruction=False, return_weight=0.0)
    assert agent.policy.core.heads.rows == agent.predictor.heads.rows == 1
    window = second_window(agent)
    found = jax.jit(jax.grad(lambda own: predicted(own, window, settings)))(agent).predictor
    assert size((found.decoder, found.returns)) == 0 < size(found.prior)


def test_the_divergence_is_that_of_two_normals():
    posterior, prior = (
        Normal(jnp.array([m]), jnp.log(jnp.array([s]))) for m, s in [(1, 0.5), (-1, 2)]
    )
    first, second = stats.norm(1, 0.5), stats.norm(-1, 2)
    expected = first.expect(lambda x: first.logpdf(x) - second.logpdf(x))
    assert posterior.divergence_from(prior) == pytest.approx(expected, rel=1e-5)
