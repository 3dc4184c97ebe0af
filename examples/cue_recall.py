"""A Gymnasium environment of your own, and an agent that learns it and then plays it.

From this folder, the command for a shorter delay is:

    neurotape train rl-lstm cue_recall:CueRecall --env-kwargs '{"delay": 4}'
"""

import gymnasium

import neurotape


class CueRecall(gymnasium.Env):
    """One of four cues is shown, then nothing for some steps. Naming it then earns 1."""

    observation_space = gymnasium.spaces.Discrete(6)  # the cues, nothing, and the question
    action_space = gymnasium.spaces.Discrete(4)

    def __init__(self, delay: int = 8) -> None:
        self.delay = delay

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        self.cue, self.time = int(self.np_random.integers(4)), 0
        return self.cue, {}

    def step(self, action: int) -> tuple:
        self.time += 1
        over, seen = self.time == self.delay + 2, 5 if self.time == self.delay + 1 else 4
        return seen, float(over and action == self.cue), over, False, {}


if __name__ == "__main__":
    run = neurotape.train("rl-lstm", CueRecall(), steps=300_000)
    print("with a longer delay:", run.evaluate(CueRecall(delay=12))["score"])

    environment, player = CueRecall(), run.player(greedy=True)
    observation, _ = environment.reset(seed=0)
    reward, over = 0.0, False
    while not over:
        action = player.act(observation, reward)
        observation, reward, terminated, truncated, _ = environment.step(action)
        over = terminated or truncated
    print(f"score {run.score:.3f}; this episode earned {reward}")
