"""Each edit of some files along their branches.

A handful of Git commands serve any number of commits and branches. They are plumbing, which no
setting of the user's alters.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from posixpath import commonpath
from typing import NamedTuple

from gitops.kube.limits import MIB
from gitops.sources.git.remote import Remote
from gitops.sources.git.store import ObjectStore

# A month of heartbeats and changes.
_FIRST_DEPTH = 256
_DEEPER = 8
# What Git itself takes for "all".
_WHOLE_DEPTH = 2**31 - 1
_BATCH_BYTES = 16 * MIB
_DIFF_LINE = re.compile(r"^(?:(\w+)|:\d+ (\d+) \w+ (\w+) \w+\t(.*))$", re.MULTILINE)
_FILE_MODE = "100"


class Edit(NamedTuple):
    commit: str
    #: The committer's time, in seconds since 1970.
    time: int
    #: Empty where the commit leaves no file at the path.
    blob: str


class _Commit(NamedTuple):
    name: str
    time: int
    parent: str


def fetch_edits(
    remote: Remote, branches: Mapping[str, str], back_to: float | None = None
) -> dict[str, list[Edit]]:
    """Returns the edits of each path on its branch, oldest first, along first parents.

    With `back_to`, they begin with the file as it stood at that time or at some earlier one.
    """
    depth = _WHOLE_DEPTH if back_to is None else _FIRST_DEPTH
    lines: dict[str, list[_Commit]] = {}
    wanted = sorted(set(branches.values()))
    while wanted:
        lines |= _first_parents(remote.store, remote.fetch_commits(wanted, depth))
        wanted = [b for b in wanted if len(lines[b]) >= depth and lines[b][0].time > (back_to or 0)]
        depth *= _DEEPER
    commits = {commit for line in lines.values() for commit in line}
    changed = _changed_files(remote.store, commits, commonpath(branches)) if branches else {}
    edits: dict[str, list[Edit]] = {path: [] for path in branches}
    for branch, line in lines.items():
        for commit in line:
            for path, blob in changed.get(commit.name, ()):
                if branches.get(path) == branch:
                    edits[path].append(Edit(commit.name, commit.time, blob))
    return edits


def _first_parents(store: ObjectStore, tips: Mapping[str, str]) -> dict[str, list[_Commit]]:
    arguments = ("rev-list", "--first-parent", "--parents", "--timestamp", "--stdin")
    commits = {}
    for row in store.answers(arguments, tips.values()).decode().splitlines():
        time, name, *parents = row.split()
        commits[name] = _Commit(name, int(time), parents[0] if parents else "")

    def line(name: str) -> Iterator[_Commit]:
        while name:
            yield commits[name]
            name = commits[name].parent

    return {branch: list(line(tip))[::-1] for branch, tip in tips.items()}


def _changed_files(
    store: ObjectStore, commits: Iterable[_Commit], under: str
) -> dict[str, list[tuple[str, str]]]:
    arguments = ("diff-tree", "--stdin", "-r", "--root", "--", under)
    # Newest first, as a pack holds them.
    pairs = (f"{c.name} {c.parent}".strip() for c in sorted(commits, key=lambda c: -c.time))
    changed, commit = defaultdict(list), ""
    listing = store.answers(arguments, pairs).decode(errors="replace")
    for name, mode, blob, path in _DIFF_LINE.findall(listing):
        if name:
            commit = name
        else:
            changed[commit].append((path, blob if mode.startswith(_FILE_MODE) else ""))
    return changed


def contents(store: ObjectStore, edits: Sequence[Edit], limit: int) -> Iterator[bytes | None]:
    """Yields each edit's file: None if there is none, and empty if it is above the limit."""
    blobs = [edit.blob for edit in edits if edit.blob]
    listing = store.answers(("cat-file", "--buffer", "--batch-check=%(objectsize)"), blobs)
    sizes = dict(zip(blobs, map(int, listing.split()), strict=True))
    read = _read(store, [blob for blob in blobs if sizes[blob] <= limit], sizes)
    for edit in edits:
        if not edit.blob:
            yield None
        else:
            yield next(read) if sizes[edit.blob] <= limit else b""


def _read(store: ObjectStore, blobs: list[str], sizes: Mapping[str, int]) -> Iterator[bytes]:
    batches: dict[int, list[str]] = defaultdict(list)
    total = 0
    for blob in blobs:
        total += sizes[blob]
        batches[total // _BATCH_BYTES].append(blob)
    for batch in batches.values():
        output, end = store.answers(("cat-file", "--buffer", "--batch="), batch), 0
        for blob in batch:
            # Each stands between an empty header line and a newline.
            start, end = end + 1, end + sizes[blob] + 2
            yield output[start : end - 1]
