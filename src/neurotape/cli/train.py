from typing import Annotated

from cyclopts import App, Parameter

from neurotape.cli import flags
from neurotape.cli.printing import print_summary
from neurotape.nvm.settings import Settings

app = App(name="train", help="Train a model on a task of fixed size.")

NvmFlags = flags.overrides_of(Settings)


@app.command
def nvm(
    task: Annotated[
        str,
        Parameter(help="A name from `neurotape list`, several joined by +, or a file of examples."),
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
    settings: NvmFlags = None,  # type: ignore[valid-type]
) -> int:
    """The Neural Virtual Machine, trained from reward."""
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

    return print_summary(train("nvm", task, **chosen).summary(), as_json=as_json)
