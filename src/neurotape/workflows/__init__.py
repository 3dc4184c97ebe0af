"""What users ask for: train, induce, evaluate, studies."""
