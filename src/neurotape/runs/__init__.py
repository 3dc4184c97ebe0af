"""Run folders, and the loop that trains any learner's trials."""
