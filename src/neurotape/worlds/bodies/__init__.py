"""Bodies in MuJoCo: their description, what is measured of their motion, and batched physics."""
