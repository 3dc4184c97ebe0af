from typing import Annotated, Any

from cyclopts import App, Parameter

from neurotape.agents import settings as agents
from neurotape.cli import flags
from neurotape.cli.printing import print_summary
from neurotape.imitation import settings as imitation
from neurotape.nvm import settings as nvm
from neurotape.sequences import settings as sequences

app = App(name="train", help="Train a model on a task.")

_DATA = "A name from `neurotape list`, or a file of examples."
_WORLD = "A name from `neurotape list`, or a Gymnasium environment as gym:ID or gym:module:ID."
_IMITATED = {
    "bc": "A Gymnasium environment, as gym:ID or gym:module:ID.",
    "gail": "gym:ID or gym:module:ID; or a body: biped, planar-biped, or your mapping file.",
    "steer": f"{imitation.WAYPOINTS}.",
}


def _add(model: str, about: str, overrides: Any, tasks: str) -> None:
    def command(
        task: Annotated[
            str,
            Parameter(help=tasks),
        ],
        /,
        *,
        out: flags.Out = None,
        seed: flags.Seed = None,
        trials: flags.Trials = None,
        preset: Annotated[
            str | None, Parameter(help="default, or paper: the published method.")
        ] = None,
        config: flags.Config = None,
        as_json: flags.Json = False,
        tensorboard: flags.Tensorboard = None,
        where: flags.Where | None = None,
        settings: overrides = None,
    ) -> int:
        chosen = flags.given(
            where,
            settings,
            config=config,
            out=out,
            seed=seed,
            trials=trials,
            preset=preset,
            tensorboard=tensorboard,
        )
        from neurotape.workflows.training import train

        return print_summary(train(model, task, **chosen).summary(), as_json=as_json)

    command.__doc__ = about
    app.command(command, name=model)


_add(
    "nvm",
    "The Neural Virtual Machine, trained from reward.",
    flags.overrides_of(nvm.Settings),
    "A name from `neurotape list`, several joined by +, or a file of examples.",
)
for _model, _about in sequences.MODELS.items():
    _add(_model, _about, flags.overrides_of(sequences.Settings, sequences.names_for(_model)), _DATA)
for _model, _about in agents.MODELS.items():
    _add(_model, _about, flags.overrides_of(agents.Settings, agents.names_for(_model)), _WORLD)
for _model, _about in imitation.MODELS.items():
    _settings = flags.overrides_of(imitation.Settings, imitation.names_for(_model))
    _add(_model, _about, _settings, _IMITATED[_model])
