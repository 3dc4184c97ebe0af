"""Differentiable memories, as pure functions of an explicit state. Each handles one example."""
