"""Programs that join constants and slices of the input, and choose among such by tests."""
