"""The part of a report that follows an NTM or a DNC through one episode."""

from pathlib import Path
from typing import Any

import numpy as np

from neurotape.errors import UserError
from neurotape.memory.dnc import MODES
from neurotape.report.episode_figures import episode_svg, journey_svg
from neurotape.report.tables import Table
from neurotape.sequences.playing import player
from neurotape.sequences.recording import Recording, record
from neurotape.sequences.run import TrainedSequences
from neurotape.sequences.tasks.graph_task import GraphTask
from neurotape.sequences.tasks.graphs import decode
from neurotape.sequences.tasks.task import TEST_BATCH
from neurotape.sequences.triples import Decoder, Journey, Names, described, triples_in

_DECODER_TRIPLES = 4000


def episode_of(run: TrainedSequences, graph: Path | str | None) -> dict[str, Any]:
    """The best trial on a fresh episode, of the largest size that it was trained on."""
    task, rows, rng = run.task_on(graph), run.learner.settings.rows, np.random.default_rng(0)
    reached = run.folder.trial(run.best_seed).metrics()[-1:] or [{"lesson": 1}]
    lesson, model = run.learner.lessons[reached[0]["lesson"] - 1], player(run.cell, rows)
    if not isinstance(task, GraphTask):
        largest = lesson.at(length=lesson.length[1], copies=min(lesson.copies[1], 3))
        batch = next(task.tests(rng, largest if task.sizes else lesson, 1, model))
        episode = int(np.argmax(batch.scored.sum(axis=0)))
        return {"picture": episode_svg(record(run.cell, rows, task, batch, episode)), "graph": None}
    length = task.test_length if task.graph else min(task.test_length, lesson.length[1])
    lesson = lesson.at(length=length, nodes=min(lesson.nodes[1], max(lesson.nodes[0], 12)))
    while True:
        try:
            batch = next(task.tests(rng, lesson, 1, model))
            break
        except UserError:  # the graph has no path so long
            if (length := length - 1) < task.lengths[0]:
                raise
            lesson = lesson.at(length=length)
    episodes = [record(run.cell, rows, task, batch, episode) for episode in range(TEST_BATCH)]
    # A journey that does not double back is the easiest to follow.
    chosen = int(np.argmax([len(np.unique(decode(episode.targets))) for episode in episodes]))
    seen, labelled = episodes[chosen], batch.source.take([chosen])
    names = Names.of(task.graph, labelled) if task.graph else Names({}, {})
    decoder = None
    if seen.write_vectors is not None:
        count = max(_DECODER_TRIPLES // len(described(seen)), TEST_BATCH)
        others = task.tests(rng, lesson, count, model)
        decoder = Decoder.fit(
            [record(run.cell, rows, task, b, i) for b in others for i in range(TEST_BATCH)]
        )
    return {"picture": episode_svg(seen), "graph": _graph_part(seen, names, decoder)}


def _graph_part(seen: Recording, names: Names, decoder: Decoder | None) -> dict[str, Any]:
    journey = Journey.of(seen, decode(seen.answers[seen.scored]), seen.right[seen.scored], names)
    return {
        "journey": journey_svg(journey),
        "steps": _steps_table(seen, names, decoder),
        "rows": _rows_table(seen, names, decoder) if decoder else None,
    }


def _steps_table(seen: Recording, names: Names, decoder: Decoder | None) -> Table:
    steps = np.arange(len(described(seen)), len(seen.inputs))
    columns = {
        "step": list(map(str, steps)),
        "input": list(map(names.triple, triples_in(seen.inputs[steps]).tolist())),
        "answer": [
            names.triple(triple) + (" ✓" if seen.right[step] else " ✗") if seen.scored[step] else ""
            for step, triple in zip(steps, decode(seen.answers[steps]).tolist(), strict=True)
        ],
    }
    if decoder and seen.read_keys is not None and seen.read_weights is not None:
        keys = seen.read_keys[steps].swapaxes(0, 1)
        for head, decoded in enumerate(
            decoder.keys(np.concatenate(keys)).reshape(len(keys), -1, 3)
        ):
            cells = []
            for step, key in zip(steps, decoded, strict=True):
                mode = (
                    "content"
                    if seen.read_modes is None
                    else MODES[seen.read_modes[step, head].argmax()]
                )
                how = f"key {names.triple(key.tolist())}".strip() if mode == "content" else mode
                weights = seen.read_weights[step, head]
                cells.append(f"{how} → row {weights.argmax()}" if weights.max() > 0.5 else "")
            columns[f"read head {head + 1}"] = cells
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def _rows_table(seen: Recording, names: Names, decoder: Decoder) -> Table:
    assert seen.matrix is not None and seen.write_weights is not None
    written = np.flatnonzero(seen.write_weights.max(axis=(0, 1)) > 0.5)
    steps = seen.write_weights[:, 0, written].argmax(axis=0)
    held, shown = decoder.rows(seen.matrix[written]), triples_in(seen.inputs[steps])
    return ["row", "decoded", "written at step", "input at that step"], [
        [str(row), names.triple(stored.tolist()), str(step), names.triple(triple.tolist())]
        for row, stored, step, triple in zip(written, held, steps, shown, strict=True)
    ]
