import runpy

import pytest
from support import ROOT

import neurotape


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_scripts(script):
    assert runpy.run_path(str(script), run_name="__main__")["run"].score > 0.99


@pytest.mark.parametrize(
    ("file", "verdict", "answers"),
    [
        ("names", "confirmed", {"Katherine Johnson": "Johnson, K.", "Émile L. Post": "Post, É."}),
        ("verbs", "approximate", {"rely": "relies", "splash": "splashes", "survey": "surveys"}),
        ("reverse-complement", "confirmed", {"GATTACA" * 100: "TGTAATC" * 100}),
    ],
)
def test_example_files(file, verdict, answers):
    run = neurotape.induce(ROOT / "examples" / f"{file}.csv", time_limit=600, quiet=True)
    assert run.verdict == verdict
    assert [reply.text for reply in run.replies(answers)] == list(answers.values())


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
