"""Using the agents of a `train rl-lstm`, `rl-mem`, `rl-dnc` or `merlin` run."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, final

from neurotape import options
from neurotape.agents import family
from neurotape.agents.agent import Agent
from neurotape.agents.collectors import Compiled
from neurotape.agents.family import TaskRecord
from neurotape.agents.learner import AgentLearner, Task, score
from neurotape.agents.player import Player
from neurotape.agents.presets import GAME
from neurotape.data.glyph_files import Glyphs, read_glyphs
from neurotape.errors import UserError
from neurotape.options import Count
from neurotape.runs import checkpoint
from neurotape.runs.folder import Row, refuse_code_in
from neurotape.runs.run import Input
from neurotape.runs.trained_run import ModelRun
from neurotape.worlds import gym
from neurotape.worlds.pen_strokes import generated
from neurotape.worlds.world import World


@final
class TrainedAgent(ModelRun):
    @cached_property
    def learner(self) -> AgentLearner:
        return family.build(self.spec)

    @cached_property
    def agent(self) -> Agent:
        """The best trial's agent, a plain Equinox module."""
        return self.model_of(self.best_seed)["training"]["agent"]

    def model_of(self, seed: int) -> Any:
        return checkpoint.load(
            self.weights(seed), {"training": {"agent": self.learner.agent_shape}}
        )

    def player(self, *, greedy: bool = False, seed: int = 0) -> Player:
        """The best trial's agent, to act step by step. It needs no environment."""
        return Player(self.agent, TaskRecord.of(self.spec).layout, greedy=greedy, seed=seed)

    def _answers(self, inputs: Iterable[Input]) -> Iterator[list[str]]:
        raise UserError("an agent acts in its world; use eval or report, or run.player() in Python")

    def task_on(self, glyphs: Path | str | None) -> Task:
        """With the glyphs given; else those of training, if still there; else generated ones."""
        kept, settings = TaskRecord.of(self.spec), self.learner.settings
        if self.spec.task != GAME:
            if glyphs:
                raise UserError(f"glyphs are for {GAME}; leave out --glyphs")
            refuse_code_in(self.path, self.spec)
            return self.learner.task
        pairs = settings.cards // 2
        if glyphs:
            found = read_glyphs(Path(glyphs), pairs)
            fresh = found.held_out
            if found.digest != kept.glyphs_sha256:
                every = found.trained.characters() | found.held_out.characters()
                unseen = [every[name] for name in sorted(every.keys() - set(kept.trained_on))]
                if len(unseen) < pairs:
                    raise UserError(f"{glyphs} has under {pairs} glyphs that were not trained on")
                fresh = Glyphs.of(unseen)
            return family.game(kept, settings, lambda: (fresh, fresh), Path(glyphs).resolve().name)
        with suppress(UserError):
            self.learner.task.tested(1)
            return self.learner.task
        task = family.game(kept, settings, generated, "")
        return task._replace(
            description=f"{task.description}; give --glyphs for {kept.glyphs_name}"
        )

    def world(self) -> World | None:
        """Where the run is scored, unless that is a Gymnasium environment."""
        collector = None if self.spec.task.startswith(gym.PREFIX) else self.task_on(None).tested(1)
        return collector.world if isinstance(collector, Compiled) else None

    def evaluate(self, examples: Any = None, *, seed: int | None = None, **settings: Any) -> Row:
        chosen = {k: v for k, v in (settings | {"examples": examples}).items() if v is not None}
        for name in chosen.keys() - {"glyphs", "episodes"}:
            raise UserError(f"{name} does not apply to an agent; vary glyphs or episodes")
        task = self.task_on(chosen.get("glyphs"))
        episodes = options.checked("episodes", chosen.get("episodes", task.episodes), Count)
        return self._rescored(
            seed,
            lambda own, key: score(self.model_of(own)["training"]["agent"], task, key, episodes),
        )


RUN = TrainedAgent
