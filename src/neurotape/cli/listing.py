from neurotape.cli import flags
from neurotape.cli.printing import print_json, print_table


def list_all(*, as_json: flags.Json = False) -> None:
    """The built-in models, tasks, presets and studies."""
    from neurotape.cli.contents import contents

    if as_json:
        print_json(contents())
        return
    for heading, entries in contents().items():
        print_table([heading, ""], entries.items())
        print()
