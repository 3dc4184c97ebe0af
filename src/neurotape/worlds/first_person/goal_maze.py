"""Goal finding (Wayne et al. 2018, Figures 2 and 3)."""

from typing import ClassVar, NamedTuple, final

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from neurotape.rl import noise
from neurotape.worlds.first_person import mazes
from neurotape.worlds.first_person.motion import TURN, Body, any_heading
from neurotape.worlds.first_person.raycaster import in_view
from neurotape.worlds.first_person.scene import DIAMOND, Decor, Point, Scene, Sprites, Walls, colour
from neurotape.worlds.first_person.task import FirstPerson, Flag, State, Verdict, distance

_REWARD, _GOAL_SIZE = 10.0, 0.2


class Maze(NamedTuple):
    walls: Walls
    decor: Decor
    goal: Point
    found: Flag
    cell: mazes.Cell  # the body's, and the side of the cell before by which it came
    going: Int[Array, ""]


@final
class GoalMaze(FirstPerson):
    """Find the goal in a new maze; then return to it, from random places."""

    returns_to_goals: ClassVar[bool] = True

    @property
    def cells(self) -> int:
        return 7 if self.paper else 4

    @property
    def longest(self) -> int:
        return 1350 if self.paper else 300

    def _centre(self, number: Array) -> Point:
        return jnp.stack(jnp.divmod(number % self.cells**2, self.cells)) + 0.5

    def _dropped(self, maze: Maze, seed: noise.Seed) -> tuple[Body, Maze]:
        """In any cell but the goal's."""
        where, which_way = noise.uniform(seed, (2,))
        goal = maze.goal.astype(int)
        later = 1 + (where * (self.cells**2 - 1)).astype(int)
        place = self._centre(goal[0] * self.cells + goal[1] + later)
        heading = any_heading(which_way)
        going = jnp.round(heading / TURN).astype(int) // 2
        return Body.standing(place, heading), maze._replace(cell=place.astype(int), going=going)

    def begin(self, seed: noise.Seed) -> tuple[Body, Maze]:
        where, hue, pattern = noise.uniform(noise.derive(seed, 0), (3,))
        decor = Decor(colour(hue, 0.4, 0.75), colour(hue, 0.2, 0.35), (6 * pattern).astype(int))
        goal = self._centre((where * self.cells**2).astype(int))
        walls = mazes.random_maze(self.cells, noise.derive(seed, 1))
        maze = Maze(walls, decor, goal, jnp.array(False), goal.astype(int), jnp.array(0))
        return self._dropped(maze, noise.derive(seed, 2))

    def scene(self, facts: Maze) -> Scene:
        goal = Sprites.of(facts.goal[None], _GOAL_SIZE, colour(0.08), DIAMOND)
        return Scene(facts.walls, facts.decor, goal)

    def judge(self, state: State) -> Verdict:
        maze, cell = state.facts, state.body.place.astype(int)
        crossed = jnp.sum(jnp.array(mazes.SIDES) * (cell - maze.cell)[None], axis=1) > 0
        # A step past a corner crosses two sides: east or west first, as `move` does.
        last = jnp.argmax(crossed * jnp.array([1, 2, 1, 2]))
        arrived = distance(maze.goal, state.body.place) < self.reach
        going = jnp.where(crossed.any(), last, maze.going)
        maze = maze._replace(found=maze.found | arrived, cell=cell, going=going)
        return Verdict(maze, _REWARD * arrived, arrived)

    def next_trip(self, state: State, seed: noise.Seed) -> tuple[Body, Maze]:
        return self._dropped(state.facts, seed)

    def waypoint(self, state: State, remembers: bool) -> Point:
        maze, goal = state.facts, state.facts.goal.astype(int)
        known = (maze.found & remembers) | in_view(maze.walls, state.body, maze.goal)
        side = jnp.where(
            known,
            mazes.shortest_way(maze.walls, maze.cell, goal),
            mazes.along_the_wall(maze.walls, maze.cell, maze.going),
        )
        onward = maze.cell + jnp.array(mazes.SIDES)[side] + 0.5
        return jnp.where(jnp.all(maze.cell == goal), maze.goal, onward)

    def goals(self, facts: Maze) -> Float[Array, "goals 2"]:
        return facts.goal[None]
