from typing import Annotated

from cyclopts import Parameter

from neurotape.cli import flags
from neurotape.cli.printing import print_summary
from neurotape.nvm.programs.settings import InduceSettings

InduceFlags = flags.overrides_of(InduceSettings)


def induce(
    task: Annotated[str, Parameter(help="A name from `neurotape list`, or a file of examples.")],
    /,
    *,
    out: flags.Out = None,
    seed: flags.Seed = None,
    trials: flags.Trials = None,
    config: flags.Config = None,
    as_json: flags.Json = False,
    where: flags.Where | None = None,
    settings: InduceFlags = None,  # type: ignore[valid-type]
) -> int:
    """Learn a readable program that works at any length. Exits 1 if none fits."""
    chosen = flags.given(where, settings, config=config, out=out, seed=seed, trials=trials)
    from neurotape.nvm.programs import induction

    return print_summary(induction.induce(task, **chosen).summary(), as_json=as_json)
