"""Learning a program from sampled reward: train a controller, and read its rules off."""
