import json
from dataclasses import asdict, fields, make_dataclass
from pathlib import Path

import msgspec
import pytest
from support import ROOT

from neurotape import UserError
from neurotape.agents import family as agent_family
from neurotape.agents import settings as agents
from neurotape.api import MODELS
from neurotape.imitation import settings as imitation
from neurotape.nvm.programs.settings import InduceSettings
from neurotape.nvm.settings import Settings as NvmSettings
from neurotape.runs import formats
from neurotape.runs.folder import RunFolder
from neurotape.sequences import settings as sequences

KINDS = {"induce": InduceSettings, "nvm": NvmSettings} | {
    model: family.Settings for family in (sequences, agents, imitation) for model in family.MODELS
}
RELEASED = sorted((ROOT / "tests" / "released").rglob("run.json"))
GYM = "gym:Pendulum-v1"


def names(kind):
    return {field.name for field in fields(kind)}


def stored_today(model, task):
    if model in agents.MODELS:
        return set(
            agent_family.resolve(model, task, "default", {"cell": "a:B"} if "cell" in model else {})
        )
    if model in imitation.MODELS:
        return set(imitation.resolve(model, task != GYM, "default", {}))
    return set(MODELS[model].names) if model in MODELS else names(KINDS[model])


def reopened(record):
    Path("run.json").write_text(json.dumps({"own_task": False} | record))
    return RunFolder(".").spec


@pytest.mark.parametrize("model", ["induce", *MODELS])
def test_every_setting_is_in_the_table_of_formats(model):
    """If this fails, give the new setting a group in its family's formats.toml."""
    family = formats.family_of(model)
    listed = [*family.always, *(name for group in family.groups for name in group.values)]
    assert sorted(listed) == sorted(names(KINDS[model]))
    for task in {"gail": [GYM, "biped"], "steer": ["waypoints"]}.get(model, [GYM]):
        others = formats.settings_of_others(model, task)
        assert set(listed) - others.keys() == stored_today(model, task)


def test_no_released_run_takes_a_default():
    for path in [*RELEASED, *(ROOT / "results").rglob("run.json")]:
        spec = RunFolder(path.parent).spec
        without_defaults = make_dataclass(
            "Settings", [(field.name, field.type) for field in fields(KINDS[spec.model])]
        )
        assert asdict(spec.settings_as(without_defaults)) == asdict(
            spec.settings_as(KINDS[spec.model])
        )


@pytest.mark.parametrize("version", [1, formats.FORMAT_VERSION])
def test_a_run_that_has_lost_any_setting_is_refused(version):
    for path in RELEASED:
        record = json.loads(path.read_text(encoding="utf-8"))
        whole = record["settings"] if version == 1 else RunFolder(path.parent).spec.settings
        for name in whole:
            rest = {key: value for key, value in whole.items() if key != name}
            with pytest.raises(UserError, match=f"lack {name}"):
                reopened(record | {"format": version, "settings": rest, "own_task": False})


def test_an_old_run_gets_implied_values_and_new_names(monkeypatch):
    family = formats.family_of("induce")
    renamed = msgspec.structs.replace(family, renames={"seconds": "time_limit"})
    monkeypatch.setattr(formats, "family_of", lambda model: renamed)
    stored = {"seconds": 3.0, "symbols": None, "examples": 20, "length": 4}
    record = {"format": 1, "model": "induce", "task": "copy", "preset": "default", "seeds": [0]}
    settings = reopened(record | {"settings": stored}).settings_as(InduceSettings)
    assert (settings.time_limit, settings.method, settings.split) == (3.0, "reward", None)
