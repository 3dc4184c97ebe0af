"""Five tasks seen in the first person, and the ray-caster that draws them."""
