"""The forward-backward pass of a stochastic transducer that emits at most one symbol a step."""

import numba
import numpy as np
from jaxtyping import Float, Int

Tables = tuple[
    Float[np.ndarray, "symbols states states"],  # the next state
    Float[np.ndarray, "symbols emissions states"],  # the emission, of which 0 is nothing
    Float[np.ndarray, "finals states"],  # the final output
]


@numba.njit(cache=True, nogil=True, fastmath=True)
def add_expected_counts(
    x: Int[np.ndarray, " inputs"],
    y: Int[np.ndarray, " outputs"],
    endings: Int[np.ndarray, " endings"],
    probabilities: Tables,
    counts: Tables,
) -> None:
    """Add to `counts` how often each choice is made, on average, in answering `x` with `y`.

    That is the gradient of log P(y | x) with respect to the choice's log probability.
    `endings[k]` is the final output that supplies the last k symbols of `y`, or -1.
    """
    move, emit, final = probabilities
    move_counts, emit_counts, final_counts = counts
    n, m, states = len(x), len(y), move.shape[1]
    # Rows count the silent steps so far, so only the band that can still reach y is stored.
    rows = max(0, min(n + 1, n - m + len(endings)))
    alpha, beta = np.zeros((n + 1, rows, states)), np.zeros((n + 1, rows, states))
    emitted = np.zeros((n, rows, states))  # alpha after the emission and before the move
    if rows == 0:
        return
    alpha[0, 0, 0] = 1.0
    for i in range(n):
        for row in range(max(0, i + 1 - m), min(rows, i + 2)):
            for s in range(states):
                p = alpha[i, row - 1, s] * emit[x[i], 0, s] if row else 0.0
                if row <= i:
                    p += alpha[i, row, s] * emit[x[i], y[i - row], s]
                emitted[i, row, s] = p
                for t in range(states):
                    alpha[i + 1, row, t] += p * move[x[i], s, t]
    total = 0.0
    for k in range(max(0, m - n), len(endings)):
        if endings[k] >= 0:
            for s in range(states):
                beta[n, n - m + k, s] = final[endings[k], s]
                total += alpha[n, n - m + k, s] * final[endings[k], s]
    if total < 1e-290:  # out of reach, or so unlikely that it underflows
        return
    for k in range(max(0, m - n), len(endings)):
        if endings[k] >= 0:
            for s in range(states):
                beta[n, n - m + k, s] /= total
                final_counts[endings[k], s] += alpha[n, n - m + k, s] * beta[n, n - m + k, s]
    for i in range(n - 1, -1, -1):
        for row in range(max(0, i + 1 - m), min(rows, i + 2)):
            for s in range(states):
                onward, before = 0.0, emitted[i, row, s]
                for t in range(states):
                    p = move[x[i], s, t] * beta[i + 1, row, t]
                    move_counts[x[i], s, t] += before * p
                    onward += p
                for source in range(max(0, row - 1), min(row, i) + 1):
                    emission = y[i - row] if source == row else 0
                    p = emit[x[i], emission, s] * onward
                    beta[i, source, s] += p
                    emit_counts[x[i], emission, s] += alpha[i, source, s] * p
