"""A Gymnasium environment of your own, and an agent that learns it and then plays it.

From this folder, the command is: neurotape train rl-lstm gym:cue_recall:CueRecall-v0
"""

import gymnasium

import neurotape


class CueRecall(gymnasium.Env):
    """One of four cues is shown, then nothing for eight steps. Naming it then earns 1."""

    observation_space = gymnasium.spaces.Discrete(6)  # the cues, nothing, and the question
    action_space = gymnasium.spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        self.cue, self.time = int(self.np_random.integers(4)), 0
        return self.cue, {}

    def step(self, action: int) -> tuple:
        self.time += 1
        over = self.time == 10
        return 5 if self.time == 9 else 4, float(over and action == self.cue), over, False, {}


gymnasium.register("CueRecall-v0", CueRecall)

if __name__ == "__main__":
    # Only this process has registered the environment, so train in it.
    run = neurotape.train("rl-lstm", "gym:CueRecall-v0", steps=300_000, workers=0)

    environment, player = gymnasium.make("CueRecall-v0"), run.player(greedy=True)
    observation, _ = environment.reset(seed=0)
    reward, over = 0.0, False
    while not over:
        action = player.act(observation, reward)
        observation, reward, terminated, truncated, _ = environment.step(action)
        over = terminated or truncated
    print(f"score {run.score:.3f}; this episode earned {reward}")
