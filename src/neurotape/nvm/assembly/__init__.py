"""The programmable Neural Virtual Machine (Katz et al. 2019): assembly, executed by neurons."""
