"""An agent playing one episode."""

from pathlib import Path
from typing import Any

from neurotape.agents.run import TrainedAgent
from neurotape.report.first_person import pictures_of
from neurotape.report.game_animation import game_animation
from neurotape.report.playback import playback
from neurotape.worlds.first_person.task import FirstPerson
from neurotape.worlds.memory_game import MemoryGame


def section(
    run: TrainedAgent, graph: Path | str | None, clips: Path | str | None
) -> dict[str, Any]:
    world = run.world()
    if isinstance(world, FirstPerson):
        return {"world": pictures_of(run.agent, world)}
    if isinstance(world, MemoryGame):
        return {"game": game_animation(run.agent, world)}
    return {"playback": playback(run)}
