"""A constructed month of a fleet, as its verdicts and histories."""

import random
from datetime import UTC, datetime, timedelta

from gitops.publish import timelines
from gitops.publish.documents import Stored
from gitops.publish.updates import Update
from gitops.sources.git.edits import Edit
from gitops.workflows.status import current
from tests.support.status_branches import FAULTS, inventory, node, verdict
from tests.support.verdict_samples import TROUBLED

NOW = datetime(2027, 1, 31, 18, tzinfo=UTC)
HOUR = timedelta(hours=1)
_SIZES = {"training": 14, "inference-eu": 8, "canary": 2, "research": 6, "edge-lab": 2}


def history_of(verdicts, now=NOW):
    entries = [
        (
            Edit(f"{random.Random(index).getrandbits(160):040x}", 0, ""),
            Update(Stored(each), [n.name for n in each.nodes]),
        )
        for index, each in enumerate(verdicts)
    ]
    return timelines.history(verdicts[0].cluster, entries, now)


def _month(name):
    chance = random.Random(name)
    nodes = [f"gpu-{number}" for number in range(_SIZES.get(name, 4))]
    # Each is a node, a fault, and the hours before now of its start and its end.
    starts = chance.sample(range(30, 700), 2 if name in _SIZES else chance.randrange(2))
    faults = [(chance.choice(nodes), chance.choice(FAULTS), h, h - 3) for h in starts]
    faults += {
        "training": [("gpu-3", FAULTS[0], 9, -1), ("gpu-3", FAULTS[0], 130, 104)],
        "canary": [("gpu-1", FAULTS[2], 1, -1)],
    }.get(name, [])
    hours = sorted({720, 200, *(h for fault in faults for h in fault[2:] if h > 0)}, reverse=True)
    for hour in hours:
        broken = {
            n: (f, NOW - first * HOUR) for n, f, first, last in faults if first >= hour > last
        }
        in_git = "7.0.3" if hour <= 200 and name != "inference-eu" else "7.0.2"
        held = dict.fromkeys(nodes[2:], "7.0.2") if name == "research" else {}
        yield verdict(
            NOW - hour * HOUR,
            *(node(each, *broken.get(each, ()), group="mi300x") for each in nodes),
            cluster=name,
            paths=[f"overlays/{name}"],
            revision=f"{random.Random(in_git).getrandbits(160):040x}",
            valid_until=NOW + (-25 if name == "edge-lab" else 11) * HOUR,
            inventory=inventory(dict.fromkeys(nodes, in_git) | held, in_git=in_git),
            drift=TROUBLED.drift[:1] if name == "inference-eu" else [],
        )


def fleet(size):
    names = [*_SIZES, *(f"site-{number:03}" for number in range(size))][:size]
    months = {name: list(_month(name)) for name in names}
    verdicts = [current(name, Stored(month[-1]), NOW) for name, month in months.items()]
    return verdicts, {name: history_of(month) for name, month in months.items()}
