from neurotape import api
from neurotape.cli import flags
from neurotape.cli.printing import print_summary
from neurotape.cli.reproduce import print_study


def resume(
    run: flags.RunPath,
    /,
    *,
    as_json: flags.Json = False,
    tensorboard: flags.Tensorboard = None,
    where: flags.Where | None = None,
) -> int:
    """Finish an interrupted run or study."""
    from neurotape.runs.execution import Execution
    from neurotape.studies.study import Study

    chosen = flags.given(where, tensorboard=tensorboard)
    if not Study.is_at(run):
        return print_summary(api.resume(run, **chosen).summary(), as_json=as_json)
    Study(run).finish(Execution(**chosen))
    print_study(Study(run), as_json=as_json)
    return 0
