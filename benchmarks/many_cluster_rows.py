"""The commands that take a whole fleet and have no peer. The goal is how their cost grows."""

import re
from datetime import UTC, datetime

from benchmarks.fleet import write_fleet
from benchmarks.growth_rows import preflight_of
from benchmarks.measuring import PROGRAM, figures_of, run
from tests.onboard.tidying import SITE, Repository
from tests.support.git import Origin
from tests.support.status_branches import busy_year, commit_all

STATUS_NODES, STATUS_COMMITS = 20, 50


def _rendered(root, clusters):
    names = write_fleet(root, clusters)
    run([PROGRAM, "render"], root)
    return names


def lint(root, clusters):
    _rendered(root, clusters)
    done = run([PROGRAM, "lint", "overlays"], root)
    assert f"checked as {clusters} separate sets".encode() in done.output
    return figures_of(done.cost)


def images(root, clusters):
    _rendered(root, clusters)
    done = run([PROGRAM, "images"], root)
    assert b"nvcr.io/nvidia/driver" in done.output and b"amdgpu-driver" in done.output
    return figures_of(done.cost)


def preflight(root, clusters):
    """It takes one cluster, and so must not pay for the others."""
    name = next(name for name in _rendered(root, clusters) if name.startswith("mixed"))
    done, rebooted = preflight_of(root, f"overlays/{name}")
    assert rebooted
    return figures_of(done.cost)


def tidy(folder, clusters):
    """Two hand-written sites in turn, each imported under many names."""
    repository = Repository(folder / "repository")
    for number in range(clusters):
        repository.add(f"site-{number}", SITE / ("east", "west")[number % 2])
    done = run([PROGRAM, "tidy"], repository.root)
    assert all("extends" in repository.spec(f"site-{number}") for number in range(clusters))
    return figures_of(done.cost)


def _status(folder, clusters, output):
    """Each cluster has a branch with a year's verdicts, of which the last has expired."""
    origin = Origin(folder)
    for number in range(clusters):
        verdicts = busy_year(STATUS_COMMITS, STATUS_NODES, datetime.now(UTC), number)
        renamed = (each.model_copy(update={"cluster": f"site-{number}"}) for each in verdicts)
        commit_all(origin.path, renamed)
    origin.git("repack", "-adfq")
    command = [PROGRAM, "status", "--repo", origin.path.as_uri(), "--since", "365d", "-o", output]
    done = run(command, folder, exit_code=1)
    assert len(set(re.findall(rb"site-\d+", done.output))) == clusters
    return done


def status(folder, clusters):
    return figures_of(_status(folder, clusters, "text").cost)


def status_page(folder, clusters):
    done = _status(folder, clusters, "html")
    assert done.output.count(b"CountMismatch") >= clusters
    return figures_of(done.cost)
