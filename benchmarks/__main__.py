"""Measures each row beside its peer, at a tenth of its size and at the whole.

Exits with 1 if a goal is missed at the whole size. Needs Linux.
"""

import argparse
import compileall
import os
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks import (
    accept_rows,
    check_rows,
    dump_rows,
    fault_soak,
    fleet_rows,
    growth_rows,
    history_rows,
    many_cluster_rows,
    reconciler_rows,
)
from tests.lab import tools


class Row(NamedTuple):
    #: Takes a scratch folder and a size, and gives figures.
    measure: Callable
    size: int
    unit: str
    has_tenth: bool = True


#: Of CPU time and of memory, for ten times the work.
MOST_GROWTH = 12
ROWS = {
    "render-fleet": Row(fleet_rows.render_fleet, 200, "clusters"),
    "render-one": Row(fleet_rows.render_one, 200, "clusters"),
    "plan": Row(fleet_rows.plan, 200, "clusters"),
    "render-groups": Row(growth_rows.render, 200, "groups"),
    "plan-groups": Row(growth_rows.plan, 200, "groups"),
    "images": Row(growth_rows.images, 200, "groups"),
    "lint": Row(growth_rows.lint, 5000, "objects"),
    "import": Row(growth_rows.import_, 390, "objects"),
    "tidy": Row(growth_rows.tidy, 390, "objects"),
    "lint-mixed": Row(growth_rows.lint_mixed, 5000, "objects"),
    "lint-clashes": Row(growth_rows.lint_clashes, 5000, "objects"),
    "import-mixed": Row(growth_rows.import_mixed, 450, "objects"),
    "tidy-groups": Row(growth_rows.tidy_groups, 150, "groups"),
    "plan-every-group": Row(growth_rows.plan_every_group, 200, "groups"),
    "plan-one-group": Row(growth_rows.plan_one_group, 2000, "nodes"),
    "preflight-groups": Row(growth_rows.preflight, 200, "groups"),
    "accept-objects": Row(accept_rows.objects, 1000, "objects"),
    "accept-patches": Row(accept_rows.patches, 200, "objects"),
    "accept-groups": Row(accept_rows.groups, 200, "groups"),
    "lint-fleet": Row(many_cluster_rows.lint, 200, "clusters"),
    "images-fleet": Row(many_cluster_rows.images, 200, "clusters"),
    "preflight-fleet": Row(many_cluster_rows.preflight, 200, "clusters"),
    "tidy-fleet": Row(many_cluster_rows.tidy, 20, "clusters"),
    "status": Row(many_cluster_rows.status, 200, "clusters"),
    "status-html": Row(many_cluster_rows.status_page, 200, "clusters"),
    "init": Row(dump_rows.init, 500, "nodes"),
    "collect": Row(dump_rows.collect, 500, "nodes"),
    "preflight-nodes": Row(dump_rows.preflight, 500, "nodes"),
    "plan-nodes": Row(dump_rows.plan, 500, "nodes"),
    "check-groups": Row(dump_rows.check_groups, 60, "groups"),
    "check-two": Row(check_rows.two_in_groups, 2000, "nodes"),
    "check-two-nfd": Row(check_rows.two_in_groups_nfd, 2000, "nodes"),
    "check-all": Row(check_rows.all_in_groups, 2000, "nodes"),
    "check-dra": Row(check_rows.all_by_dra, 2000, "nodes"),
    "reconciler": Row(reconciler_rows.reconciler, 2000, "nodes"),
    "dump": Row(check_rows.dump, 1024, "MiB"),
    "history": Row(history_rows.history, 10_000, "commits"),
    "soak": Row(reconciler_rows.soak, 10_000, "events", has_tenth=False),
    "faults": Row(fault_soak.fault_soak, len(fault_soak.FAULTS), "faults", has_tenth=False),
}


def _measure(row, size):
    with tempfile.TemporaryDirectory(prefix="gpu-gitops-bench-") as folder:
        return list(row.measure(Path(folder), size))


def _cell(figure):
    number = f"{figure.value:,}" if isinstance(figure.value, int) else f"{figure.value:,.2f}"
    return f"{number:>10} {figure.unit:<4}"


def _report(name, row, sizes):
    """Gives whether every goal holds at the last size."""
    columns, holds = [_measure(row, size) for size in sizes], True
    heads = "".join(f"{f'{size:,} {row.unit}':>15}" for size in sizes)
    print(f"\n{f'{name} (load {os.getloadavg()[0]:.1f})':<42}{heads}")
    for figures in zip(*columns, strict=True):
        last, outcome = figures[-1], ""
        if last.goal is not None and sizes[-1] == row.size:
            holds &= (is_met := last.value <= last.goal)
            outcome = f"at most {last.goal}: {'met' if is_met else 'MISSED'}"
        elif last.name in ("cpu", "memory") and len(figures) == 2:
            growth = last.value / figures[0].value
            holds &= (is_met := growth <= MOST_GROWTH)
            outcome = f"{growth:.1f} times, at most {MOST_GROWTH}: {'met' if is_met else 'MISSED'}"
        print(f"  {last.name:<42}{''.join(map(_cell, figures))}{outcome}".rstrip(), flush=True)
    return holds


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; or all")
    parser.add_argument("--only", choices=("tenth", "whole"), help="one of the two sizes")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"no row {unknown[0]!r}: choose from {', '.join(ROWS)}")
    # So that the reconciler and the scratch folders go too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    tools.put_on_path()
    # As an installed wheel is.
    compileall.compile_dir(tools.CHECKOUT / "gitops", quiet=1)
    missed = []
    for name in options.rows or ROWS:
        row = ROWS[name]
        sizes = {"tenth": [row.size // 10], "whole": [row.size]}
        both = sizes["tenth"] * row.has_tenth + sizes["whole"]
        if not _report(name, row, sizes.get(options.only, both)):
            missed.append(name)
    return f"\nMissed: {', '.join(missed)}" if missed else 0


if __name__ == "__main__":
    sys.exit(main())
