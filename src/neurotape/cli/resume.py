from typing import Annotated

from cyclopts import Parameter

from neurotape import api
from neurotape.cli import flags
from neurotape.cli.printing import print_summary
from neurotape.cli.reproduce import print_study
from neurotape.errors import UserError


def resume(
    run: flags.RunPath,
    /,
    *,
    steps: Annotated[
        int | None, Parameter(help="Train further, to this many steps in all.")
    ] = None,
    as_json: flags.Json = False,
    tensorboard: flags.Tensorboard = None,
    where: flags.Where | None = None,
    code: flags.Code | None = None,
) -> int:
    """Finish an interrupted run or study, or extend a run."""
    from neurotape.runs.execution import Execution
    from neurotape.studies.study import Study

    chosen = flags.given(where, tensorboard=tensorboard)
    if not Study.is_at(run):
        return print_summary(
            api.resume(run, steps=steps, **flags.given(code), **chosen).summary(), as_json=as_json
        )
    if steps is not None or flags.given(code):
        raise UserError("a study is resumed as it is; to extend one of its runs, give that folder")
    Study(run).finish(Execution(**chosen))
    print_study(Study(run), as_json=as_json)
    return 0
