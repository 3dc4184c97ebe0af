"""Runs of `gail` on a body and clips: from a request to what a run keeps, and to a task."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from neurotape.data import clip_files
from neurotape.data.clip_files import RATE, Listed
from neurotape.errors import UserError, unknown
from neurotape.imitation import locomotion
from neurotape.imitation.discriminator import Demonstrated
from neurotape.imitation.gait import Gait, gait_of
from neurotape.imitation.labels import check_labels
from neurotape.imitation.learner import Imitated, ImitationTask
from neurotape.imitation.locomotion import Locomotion, MocapRecord
from neurotape.imitation.motions import Motion, features_by_label, perform, starts_of
from neurotape.imitation.settings import Settings
from neurotape.rl.actions import Gaussian
from neurotape.worlds.bodies.anatomy import read_anatomy
from neurotape.worlds.bodies.body import Body
from neurotape.worlds.bodies.features import TURNING
from neurotape.worlds.bodies.physics import Starts


def _listed(settings: Settings, table: str | None) -> list[Listed]:
    if not settings.clips:
        raise UserError("a body learns from motion capture; give --clips, a folder of BVH files")
    return clip_files.list_clips(Path(settings.clips), Path(table) if table else None)


def _performed(
    listed: Sequence[Listed], joints: dict[str, str], body: Body, settings: Settings, new: bool
) -> list[Motion]:
    clips = clip_files.read_clips(listed, body.landmarks, joints, settings.up)
    motions = perform(clips, body, mirror=settings.mirror, trim=settings.trim)
    if new:  # a run under way cannot change its labels
        check_labels(clips)
    return motions


def _gaits(motions: Sequence[Motion], body: Body) -> dict[str, Gait]:
    by_label = features_by_label(motions)
    return {label: gait_of(features, body.landmarks) for label, features in by_label.items()}


def survey(task: str, settings: Settings) -> tuple[MocapRecord, str]:
    """What the run will keep, and lines that say what was read."""
    anatomy = read_anatomy(task)
    body, listed = Body(anatomy), _listed(settings, settings.labels)
    joints = clip_files.read_joint_names(Path(settings.joints)) if settings.joints else {}
    motions = _performed(listed, joints, body, settings, new=True)
    gaits, unseen = _gaits(motions, body), dict[str, Gait]()
    if settings.held_out:
        others = _listed(settings, settings.held_out)
        trained_on = {clip.path.resolve() for clip in listed}
        for path in {clip.path.resolve() for clip in others} & trained_on:
            raise UserError(f"{path.name} is both trained on and held out; list it once")
        unseen = _gaits(_performed(others, joints, body, settings, new=True), body)
        for label in unseen.keys() - gaits.keys():
            raise unknown("held-out label", label, gaits)
    folder = clip_files.folder_of(Path(settings.clips or ""))
    files = [(Path(os.path.relpath(path, folder)).as_posix(), label) for path, label in listed]
    name, digest = folder.resolve().name, clip_files.digest(listed)
    record = MocapRecord(anatomy, tuple(gaits), name, digest, files, joints, gaits, unseen)
    lines = [f"{body.model.nu} actuators; {len(listed)} clips, which with any mirror images give"]
    for label, features in features_by_label(motions).items():
        speed, turn = gaits[label]["speed"], round(gaits[label]["turn_deg_per_s"])
        moving = f"{speed:.2f} m/s, turning {turn:+}°/s"
        lines.append(f"  {label}: {len(features) / RATE:.1f} s, at {moving}")
    return record, "\n".join(lines)


def motions_of(record: MocapRecord, body: Body, settings: Settings) -> list[Motion]:
    """Of the clips that the run was begun with."""
    folder = clip_files.folder_of(Path(settings.clips or ""))
    listed = [Listed(folder / name, label) for name, label in record.files]
    if not all(path.is_file() for path, _ in listed):
        raise UserError(f"the clips are not at {settings.clips}; work from where training began")
    if clip_files.digest(listed) != record.clips_sha256:
        raise UserError(f"the clips at {settings.clips} have changed since training; restore them")
    return _performed(listed, record.joints, body, settings, new=False)


def task_of(record: MocapRecord, settings: Settings) -> ImitationTask:
    body, contexts = Body(record.anatomy), record.contexts
    judged = locomotion.judged_columns(body.landmarks, settings)
    motions = cache(lambda: motions_of(record, body, settings))

    @cache
    def demonstrated() -> Demonstrated:
        by_label = features_by_label(motions())
        weights = np.where(np.equal(judged, TURNING), settings.turning_weight, 1)
        return Demonstrated([by_label[label][:, judged] for label in contexts], weights)

    @cache
    def starts() -> list[Starts]:
        return [starts_of([m for m in motions() if m.label == c], body) for c in contexts]

    return ImitationTask(
        body.senses + len(contexts),
        Gaussian(body.model.nu),
        lambda: Locomotion(body, record, starts, settings),
        lambda policy, key, episodes: locomotion.score(policy, body, record, key, episodes),
        locomotion.EPISODES,
        Imitated(len(judged), len(contexts), demonstrated, own_reward=False),
    )
