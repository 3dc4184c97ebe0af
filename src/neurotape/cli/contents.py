"""What is built in, each with a line about it."""

from neurotape.agents.settings import MODELS as AGENTS
from neurotape.agents.tasks.memory_game import GAME
from neurotape.api import MODELS
from neurotape.data.demonstration_files import built_in
from neurotape.imitation.settings import WAYPOINTS
from neurotape.nvm.programs.tasks import RULES
from neurotape.nvm.tasks import TASKS
from neurotape.options import read_toml
from neurotape.sequences import curriculum, settings
from neurotape.studies import capacity
from neurotape.studies.plan import builtin_studies
from neurotape.worlds.bodies.anatomy import BODIES
from neurotape.worlds.first_person.catalogue import TASKS as FIRST_PERSON
from neurotape.worlds.memory_game import MemoryGame


def contents() -> dict[str, dict[str, str]]:
    return {
        "induce": {name: rule.__doc__ or "" for name, rule in RULES.items()},
        "models": {name: model.about for name, model in MODELS.items()},
        "train nvm": {name: task.__doc__ or "" for name, task in TASKS.items()},
        f"train {'|'.join(settings.MODELS)}": {
            name: task.__doc__ or "" for name, task in curriculum.TASKS.items()
        },
        f"train {'|'.join(AGENTS)}": {
            GAME: MemoryGame.__doc__ or "",
            **{name: task.__doc__ or "" for name, task in FIRST_PERSON.items()},
            "gym:ID": "Any Gymnasium environment; gym:module:ID imports the module first.",
            "gymnax:ID": "A gymnax environment, compiled with the agent; so is xminigrid:ID.",
            "module:Name": "Your own Gymnasium or JAX environment: a class or a function.",
        },
        "train bc|gail": {
            **{f"gym:{name}": "Its demonstrations are built in." for name in built_in()},
            "gym:ID": "Any Gymnasium environment, with --demos.",
        },
        "train gail --clips": BODIES | {"MAPPING.toml": "An MJCF body of your own."},
        "train steer": {WAYPOINTS: "Reach random places, over --skills or from scratch."},
        "presets": {k: v for model in MODELS.values() for k, v in model.presets.items()},
        "studies": {name: read_toml(path)["title"] for name, path in builtin_studies().items()}
        | {capacity.NAME: capacity.title(quick=False)},
    }
