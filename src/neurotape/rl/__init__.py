"""Reinforcement learning as pure functions."""
