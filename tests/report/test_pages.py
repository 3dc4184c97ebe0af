import itertools
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest
from support import HERE, ROOT

import neurotape
from neurotape.report.statistics import difference_p_value, share_interval

WORDS = ["<script>alert(1)</script>", r"$\frac$", "{{7*7}}", "猫&amp;"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.links = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text.append(data)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    pairs = [(items, items[::-1]) for items in itertools.permutations(WORDS)]
    out = tmp_path_factory.mktemp("runs") / "$a^$ <b>"
    return neurotape.train("nvm", pairs, out=out, trials=2, epochs=10, **HERE)


def test_a_page_is_self_contained_and_users_text_stays_text(run):
    page = Page(neurotape.write_report(run))
    assert "svg" in page.tags and not page.tags & {"script", "b"}
    assert all(link.startswith("#") for link in page.links)
    assert {*WORDS, "$a^$ <b> (mean of 2)", "Open gates", "Tape: input"} <= set(page.text)


def test_runs_of_both_kinds_are_compared(run):
    program = shutil.copytree(ROOT / "results" / "induce-reverse", Path("program"))
    page = Page(neurotape.write_report(run, program, out="both.html"))
    assert {"2 runs compared", "state A", "emit input, move left"} <= set(page.text)


def test_only_an_earlier_report_is_overwritten(run):
    assert neurotape.write_report(run, out="page.html") == neurotape.write_report(
        run, out="page.html"
    )
    Path("mine.html").write_text("mine")
    with pytest.raises(neurotape.UserError, match="not a neurotape report"):
        neurotape.write_report(run, out="mine.html")


def test_statistics_by_hand():
    assert share_interval(15, 30) == pytest.approx((0.3315, 0.6685), abs=1e-4)
    assert difference_p_value([0, 1, 2], [5, 6, 7]) == pytest.approx(2 / 20)
