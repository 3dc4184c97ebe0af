"""Log a run, train it further, and start a harder task from its best checkpoint."""

import neurotape

rows = []  # wandb.log would do as a callback too
first = neurotape.train(
    "rl-gru", "gym:CartPole-v1", steps=40_000, eval_every=20_000, callback=rows.append
)
neurotape.resume(first.path, steps=80_000, callback=rows.append)
print([(row["step"], round(row["return"])) for row in rows])

best = neurotape.load(first.path, best=True)
longer = {"max_episode_steps": 1000}
print("before:", best.evaluate(env_kwargs=longer, episodes=64)["score"])
run = neurotape.train("rl-gru", "gym:CartPole-v1", env_kwargs=longer, init=best, steps=20_000)
print("after:", run.score)
