"""Every small program on a machine, cheapest first."""
