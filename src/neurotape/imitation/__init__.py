"""Learning from demonstrations: cloning, GAIL, motion capture, and steering the learned skills."""
