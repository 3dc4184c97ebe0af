"""Learners of one-way transducers with as many states as the rule needs."""
