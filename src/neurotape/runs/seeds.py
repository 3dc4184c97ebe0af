"""Trials are numbered by their seeds."""

from neurotape.errors import UserError

MAX_TRIALS = 10_000
_MAX_SEED = 2**31 - 1


def trial_seeds(seed: int, trials: int) -> range:
    if not (isinstance(trials, int) and 1 <= trials <= MAX_TRIALS):
        raise UserError(f"trials cannot be {trials!r}; give a whole number from 1 to {MAX_TRIALS}")
    if not (isinstance(seed, int) and 0 <= seed <= _MAX_SEED - trials):
        raise UserError(
            f"seed cannot be {seed!r}; give a whole number from 0 to {_MAX_SEED - trials}"
        )
    return range(seed, seed + trials)
