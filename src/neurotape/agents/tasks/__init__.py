"""The kinds of world that an agent can act in, each a `TaskKind`."""
