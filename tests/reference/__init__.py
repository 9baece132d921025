"""Constructed inputs that are kept as files. `cases/README.md` gives the format of a case."""

from pathlib import Path

#: Healthy clusters, each with what Git holds in `git/` and a dump in `cluster.yaml`.
CLUSTERS = Path(__file__).parent / "clusters"
#: Specs that must be accepted exactly as they stand, each as `<name>.yaml`.
SPECS = Path(__file__).parent / "specs"
CASES = Path(__file__).parent / "cases"
