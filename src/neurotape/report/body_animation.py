"""A body in motion, drawn with Pillow from its geoms' outlines: no display, and no OpenGL."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import ConvexHull

from neurotape.data.clip_files import RATE
from neurotape.report.drawing import as_gif
from neurotape.worlds.bodies.body import Body

Cloud = Float[np.ndarray, "points 3"]

_WIDTH, _HEIGHT, _FINER = 300, 280, 2  # pixels, and how much larger a panel is first drawn
_AHEAD, _ABOVE = np.radians(25), np.radians(14)  # the camera, from the body's right side
_SKIP = 2  # of the body's steps in each frame
_FAR, _NEAR = np.array([165, 200, 222]), np.array([0, 114, 178])
_CLIP_FAR, _CLIP_NEAR = np.array([240, 198, 165]), np.array([213, 94, 0])


class Scene(NamedTuple):
    caption: str
    positions: Float[np.ndarray, "frames positions"]


def _cloud(body: Body, geom: int) -> Cloud:
    """Points whose hull is the geom, in its own frame."""
    model, kinds = body.model, body.mujoco.mjtGeom
    kind, size = kinds(int(model.geom_type[geom])), model.geom_size[geom]
    around, up = np.meshgrid(np.linspace(0, 2 * np.pi, 17), np.linspace(-np.pi / 2, np.pi / 2, 10))
    ball = np.stack([np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)], -1)
    ball = ball.reshape(-1, 3)
    if kind == kinds.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        return model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    if kind == kinds.mjGEOM_BOX:
        return np.array(list(itertools.product([-1, 1], repeat=3))) * size
    if kind in (kinds.mjGEOM_CAPSULE, kinds.mjGEOM_CYLINDER):
        rounded = ball * [1, 1, kind == kinds.mjGEOM_CAPSULE] * size[0]
        return rounded + np.sign(ball) * [0, 0, size[1]]
    return ball * (size if kind == kinds.mjGEOM_ELLIPSOID else size[0])


def _camera(heading: float) -> Float[np.ndarray, "3 3"]:
    """Columns: rightwards on the page, downwards on it, and away from the reader."""
    right = np.array([np.cos(heading + _AHEAD), np.sin(heading + _AHEAD), 0])
    away = np.cross([0, 0, 1], right) * np.cos(_ABOVE) - [0, 0, np.sin(_ABOVE)]
    return np.column_stack([right, np.cross(away, right), away])


def _panels(body: Body, scene: Scene, far: np.ndarray, near: np.ndarray) -> Iterator[Image.Image]:
    poses = body.poses(scene.positions)
    clouds = [_cloud(body, geom) for geom in body.geoms.tolist()]
    headings = gaussian_filter1d(np.unwrap(poses.heading), RATE / 3, mode="nearest")
    tall, size = body.standing.pelvis[0, 2], np.array([_WIDTH, _HEIGHT]) * _FINER
    for time in range(0, len(headings), _SKIP):
        centre, camera = np.append(poses.pelvis[time, :2], tall), _camera(headings[time])

        def page(points: Cloud, centre: Cloud = centre, camera: Cloud = camera) -> np.ndarray:
            return (points - centre) @ camera[:, :2] * size[1] / (2.7 * tall) + size * [0.5, 0.48]

        pen = ImageDraw.Draw(panel := Image.new("RGB", tuple(size.tolist()), "white"))
        for x, y in itertools.product(range(-3, 4), repeat=2):
            mark = np.append(np.round(centre[:2] * 2 + [x, y]) / 2, 0)  # half a metre apart
            pen.circle(tuple(page(mark)), 1.5 * _FINER, fill="#bbb")
        body.place(scene.positions[time])
        places, turns = body.data.geom_xpos[body.geoms], body.data.geom_xmat[body.geoms]
        depths = (places - centre) @ camera[:, 2]
        for index in np.argsort(-depths):
            flat = page(clouds[index] @ turns[index].reshape(3, 3).T + places[index])
            outline = flat[ConvexHull(flat, qhull_options="QJ").vertices].ravel().tolist()
            share = np.clip(0.4 + 3 * depths[index] / tall, 0, 1)
            fill = tuple((near + share * (far - near)).astype(int).tolist())
            pen.polygon(outline, fill=fill, outline="white")
        panel = panel.reduce(_FINER)
        ImageDraw.Draw(panel).text((8, 6), scene.caption[:44], fill="black", font_size=13)
        yield panel


def body_gif(body: Body, pairs: Sequence[tuple[Scene, Scene | None]]) -> str:
    """Each scene in turn, beside its clip if there is one, which repeats."""
    frames = []
    for scene, clip in pairs:
        beside = itertools.cycle(_panels(body, clip, _CLIP_FAR, _CLIP_NEAR)) if clip else None
        for panel in _panels(body, scene, _FAR, _NEAR):
            parts = [panel, next(beside)] if beside else [panel]
            frames.append(Image.fromarray(np.hstack([np.asarray(p) for p in parts])).quantize(32))
    return as_gif(frames, round(1000 * _SKIP / RATE, -1))  # type: ignore[arg-type]
