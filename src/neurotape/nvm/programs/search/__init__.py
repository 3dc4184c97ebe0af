"""The search for the simplest program that explains some examples."""
