"""The Neural Virtual Machine and its training."""
