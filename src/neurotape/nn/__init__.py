"""Networks, their optimiser, and backpropagation through time."""
