"""Tasks for the supervised learner. Episodes are drawn with NumPy, outside compiled code."""
