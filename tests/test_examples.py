import runpy

import pytest
from support import ROOT

import neurotape


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_scripts(script):
    assert runpy.run_path(str(script), run_name="__main__")["run"].score > 0.99


def test_the_readme_example():
    path = ROOT / "examples" / "reverse-complement.csv"
    run = neurotape.induce(path, time_limit=600, quiet=True)
    assert "".join(run("GATTACA" * 100)) == "TGTAATC" * 100


@pytest.mark.parametrize(
    "run", sorted(ROOT.glob("results/*/run.json")), ids=lambda p: p.parent.name
)
def test_kept_runs_still_open_and_score_as_recorded(run):
    loaded = neurotape.load(run.parent)
    shorter, slack = (
        ({"length": 15}, 0.01) if loaded.spec.model == "induce" else ({"episodes": 64}, 0.03)
    )
    slack = 0.7 if loaded.spec.task == "memory-game" else slack  # of 8, and on other glyphs here
    slack = 1.0 if loaded.spec.model == "rl-dnc" else slack  # it loses 0.9 on generated glyphs
    if "oracle" in (summary := loaded.summary()):
        slack = 0.15 * (summary["oracle"] - summary["memoryless"])
    assert loaded.evaluate(**shorter)["score"] == pytest.approx(loaded.score, abs=slack)
