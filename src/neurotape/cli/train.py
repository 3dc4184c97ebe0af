from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from neurotape import api
from neurotape.cli import flags
from neurotape.cli.printing import print_summary
from neurotape.models import Model

app = App(name="train", help="Train a model on a task.")


def _add(model: Model) -> None:
    overrides: Any = flags.overrides_of(model.settings, model.names)

    def command(
        task: Annotated[str, Parameter(help=model.tasks)],
        /,
        *,
        out: flags.Out = None,
        seed: flags.Seed = None,
        trials: flags.Trials = None,
        preset: Annotated[
            str | None,
            Parameter(help=" ".join(f"{name}: {about}" for name, about in model.presets.items())),
        ] = None,
        init: Annotated[Path | None, Parameter(help="A run whose weights to start from.")] = None,
        eval_every: Annotated[
            int | None,
            Parameter(help="Steps between the evaluations that pick the best checkpoint. 0: none."),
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
            init=init,
            eval_every=eval_every,
            tensorboard=tensorboard,
        )
        return print_summary(api.train(model.name, task, **chosen).summary(), as_json=as_json)

    command.__doc__ = model.about
    app.command(command, name=model.name)


for _model in api.MODELS.values():
    _add(_model)
