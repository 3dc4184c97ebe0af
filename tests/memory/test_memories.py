"""Each memory against a plain NumPy transcription of its paper's equations."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from neurotape.memory import allocation, links
from neurotape.memory.append import AppendMemory
from neurotape.memory.dnc import DncMemory
from neurotape.memory.ntm import NtmMemory

ROWS, WIDTH, STEPS = 6, 4, 9
USAGE = np.array([0.2, 0.0, 0.5, 0.1, 0.4, 0.3])  # rounding would decide the order of near ties
EXTRAS = {"masking": True, "deallocation": True, "link_sharpening": True}


def softplus(x):
    return np.logaddexp(0, x)


def content(matrix, key, strength, mask=1.0):
    key, rows = key * mask, matrix * mask
    norms = np.sqrt(np.sum(rows**2, axis=1) + 1e-6) * np.sqrt(key @ key + 1e-6)
    return softmax(strength * rows @ key / norms)


def sharpened(weights, power):
    return (weights + 1e-6) ** power / np.sum((weights + 1e-6) ** power)


def ntm_steps(memory, every_controls):
    readers, heads = memory.read_heads, memory.read_heads + memory.write_heads
    matrix, weights = np.full((ROWS, WIDTH), 1e-6), np.tile(np.eye(ROWS)[0], (heads, 1))
    for c in every_controls:
        for h in range(heads):
            found = content(matrix, np.tanh(c["keys"][h]), softplus(c["strengths"][h]))
            gate, shift = expit(c["gates"][h]), softmax(c["shifts"][h])
            gated = gate * found + (1 - gate) * weights[h]
            moved = [
                sum(gated[(i - step) % ROWS] * shift[step + 1] for step in (-1, 0, 1))
                for i in range(ROWS)
            ]
            weights[h] = sharpened(np.array(moved), 1 + softplus(c["powers"][h]))
        reads = weights[:readers] @ matrix
        for w, erase in zip(weights[readers:], c["erase"], strict=True):
            matrix = matrix * (1 - np.outer(w, expit(erase)))
        for w, add in zip(weights[readers:], c["add"], strict=True):
            matrix = matrix + np.outer(w, np.tanh(add))
        yield {"matrix": matrix, "reads": reads, "read_weights": weights[:readers]}


def allocated(usage):
    usage = 1e-6 + (1 - 1e-6) * usage
    order, weights = np.argsort(usage, kind="stable"), np.zeros(len(usage))
    for place, row in enumerate(order):
        weights[row] = (1 - usage[row]) * np.prod(usage[order[:place]])
    return weights


def dnc_steps(memory, every_controls):
    heads = memory.read_heads
    matrix, link = np.zeros((ROWS, WIDTH)), np.zeros((ROWS, ROWS))
    usage, precedence, write, read = USAGE, *np.zeros((2, ROWS)), np.zeros((heads, ROWS))
    for c in every_controls:
        masks = expit([*c["read_masks"], *c["write_mask"]]) if memory.masking else [1] * (heads + 1)
        kept = np.prod(1 - expit(c["free_gates"])[:, None] * read, axis=0)
        usage = (usage + write - usage * write) * kept
        found = content(matrix, c["write_key"][0], 1 + softplus(c["write_strength"][0]), masks[-1])
        gate = expit(c["allocation_gate"])
        write = expit(c["write_gate"]) * (gate * allocated(usage) + (1 - gate) * found)
        matrix = matrix * (kept[:, None] if memory.deallocation else 1)
        matrix = matrix * (1 - np.outer(write, expit(c["erase"])))
        matrix = matrix + np.outer(write, c["write_vector"])
        for i, j in np.ndindex(ROWS, ROWS):
            later = write[i] * precedence[j]
            link[i, j] = (1 - write[i] - write[j]) * link[i, j] + later if i != j else 0
        precedence = (1 - write.sum()) * precedence + write
        for h in range(heads):
            backward, forward = link.T @ read[h], link @ read[h]
            if memory.link_sharpening:
                powers = 1 + softplus(c["link_powers"][:, h])
                backward, forward = sharpened(backward, powers[0]), sharpened(forward, powers[1])
            strength = 1 + softplus(c["read_strengths"][h])
            found = content(matrix, c["read_keys"][h], strength, masks[h])
            read[h] = softmax(c["read_modes"][h]) @ [backward, found, forward]
        yield {"matrix": matrix, "usage": usage, "links": link, "reads": read @ matrix}


def append_steps(memory, every_controls):
    written = []
    for c in every_controls:
        rows = np.array(written[-ROWS:] or [np.zeros(WIDTH)])
        yield {"reads": softmax(c["read_keys"] @ rows.T, axis=1) @ rows}
        written.append(c["write_vector"][0])


@pytest.mark.parametrize(
    ("memory", "equations"),
    [
        (NtmMemory(WIDTH), ntm_steps),
        (NtmMemory(WIDTH, read_heads=3, write_heads=2), ntm_steps),
        (DncMemory(WIDTH), dnc_steps),
        (DncMemory(WIDTH, read_heads=3), dnc_steps),
        (DncMemory(WIDTH, read_heads=2, **EXTRAS), dnc_steps),
        (AppendMemory(WIDTH), append_steps),
        (AppendMemory(WIDTH, read_heads=3), append_steps),
    ],
)
def test_memories_follow_their_equations(memory, equations):
    interfaces = np.random.default_rng(0).normal(size=(STEPS, memory.interface_size))
    controls = [jax.device_get(memory.controls(jnp.asarray(each))) for each in interfaces]
    state, step = memory.initial_state(ROWS), jax.jit(lambda *values: memory(*values))
    state = state._replace(usage=jnp.asarray(USAGE)) if equations is dnc_steps else state
    for own, expected in zip(controls, equations(memory, controls), strict=True):
        state = step(state, own)
        for name, value in expected.items():
            np.testing.assert_allclose(getattr(state, name), value, atol=1e-4, err_msg=name)


def test_the_interface_has_the_papers_size():
    assert DncMemory(50, read_heads=5).interface_size == 50 * 5 + 3 * 50 + 5 * 5 + 3


@pytest.mark.parametrize(
    "memory",
    [
        NtmMemory(WIDTH, 2, 2),
        DncMemory(WIDTH, 2),
        DncMemory(WIDTH, 2, allocation="softmax", **EXTRAS),
        AppendMemory(WIDTH),
    ],
)
def test_gradients_are_finite_at_zero_keys_memory_and_usage(memory):
    def total(state, interface):
        step = lambda state, _: (memory(state, memory.controls(interface)), None)  # noqa: E731
        return sum(map(jnp.sum, jax.lax.scan(step, state, length=3)[0]))

    state = jax.tree.map(jnp.zeros_like, memory.initial_state(ROWS))
    gradient = jax.jit(jax.grad(total, (0, 1)))
    for size in (0.0, 100.0, -100.0):  # the last two saturate every gate
        leaves = jax.tree.leaves(gradient(state, jnp.full(memory.interface_size, size)))
        assert all(np.isfinite(leaf).all() for leaf in leaves)


@given(st.lists(st.sampled_from([0, 0.25, 0.5, 0.9, 1]), min_size=ROWS, max_size=ROWS))
def test_allocation_prefers_the_least_used_row_and_the_first_of_equals(usage):
    weights = allocation.sorted_allocation(jnp.array(usage, float))
    np.testing.assert_allclose(weights, allocated(np.array(usage)), atol=1e-5)
    assert weights.sum() <= 1 + 1e-5


def test_softmax_allocation_writes_each_step_to_a_new_row():
    memory = DncMemory(WIDTH, allocation="softmax")
    state, rows = memory.initial_state(ROWS), []
    for _ in range(4):
        state = memory(state, memory.controls(memory.initial_bias()))
        rows.append(int(state.write_weights.argmax()))
    assert rows == [0, 1, 2, 3]


def plain_links(link, precedence, written, read):
    link = links.next_links(link, precedence, written)
    return link, read @ link, read @ link.T


def test_the_links_written_out_gradient_equals_autodiff():
    shapes = [(ROWS, ROWS), (ROWS,), (ROWS,), (2, ROWS)]
    rng = np.random.default_rng(0)
    arguments = [jnp.asarray(rng.random(shape)) for shape in shapes]

    def gradients(function):
        def total(*values):
            return sum(jnp.sum(jnp.sin(part)) for part in jax.tree.leaves(function(*values)))

        return jax.jit(jax.grad(total, range(len(shapes))))(*arguments)

    for ours, theirs in zip(
        gradients(links.update_and_follow), gradients(plain_links), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
