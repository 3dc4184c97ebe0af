import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage

from neurotape.worlds.warping import warp


@pytest.mark.parametrize("shape", [(8, 12), (9, 7)])
def test_a_warp_is_scipys(shape):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    turn, shift, zoom, middle = 0.3, np.array([1.5, -2.2]), 1.1, (np.array(shape) - 1) / 2
    matrix = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) / zoom
    offset = middle - matrix @ (middle + shift)
    wanted = ndimage.affine_transform(1.0 * image, matrix, offset, order=1, mode="grid-constant")
    np.testing.assert_allclose(warp(jnp.asarray(image), turn, shift, zoom), wanted, atol=1.01)
