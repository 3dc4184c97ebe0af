"""Environments: compiled ones, and any from Gymnasium."""
