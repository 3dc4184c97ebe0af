"""Finite-state programs: learning, extracting, checking and printing them."""
