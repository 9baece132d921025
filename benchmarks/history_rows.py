"""`history` on a status branch of a year."""

import json
from datetime import UTC, datetime
from statistics import median

from benchmarks.measuring import PROGRAM, Figure, compare, run
from tests.support.git import Origin
from tests.support.status_branches import busy_year, commit_all

NODES = 100
CLONE_AND_LOG = (
    "rm -rf clone; git clone --quiet --bare --no-local $0 clone && "
    "git -C clone log --patch status/prod -- status/prod/verdict.json"
)


def history(folder, commits):
    origin = Origin(folder)
    commit_all(origin.path, busy_year(commits, NODES, datetime.now(UTC)))
    # As a forge keeps it.
    origin.git("repack", "-adfq")
    command = [PROGRAM, "history", "prod", "--repo", origin.path.as_uri()]

    def ours():
        done = run([*command, "-o", "json"], folder)
        nodes = json.loads(done.output)["nodes"]
        assert len(nodes) == NODES and all(len(node["changes"]) == 11 for node in nodes)
        assert sum(len(node["spans"]) for node in nodes) > commits * 0.9
        return done

    peer = ["sh", "-c", CLONE_AND_LOG, origin.path]
    for figure in compare(ours, lambda: run(peer, folder), rounds=3):
        yield figure._replace(goal=5) if figure.name == "wall" else figure
    yield Figure("wall, as text", median(run(command, folder).cost.wall for _ in range(3)), "s", 5)
