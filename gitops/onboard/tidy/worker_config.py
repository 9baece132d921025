"""NFD's sample configuration, which sites paste whole: many settings that are commented out."""

import re
from contextlib import suppress

from gitops.errors import BadInputError
from gitops.kube.yaml.reader import read_value

#: A key, an item or nothing. Prose, which starts with a capital or has no colon, is a real comment.
_COMMENTED_OUT = re.compile(r" *#+ *(?:(?:- +)?[\"']?[a-z][\w./\"'-]* ?:(?: .*)?|- +\S+|)")
#: Fewer than this are somebody's own.
_SAMPLE_LINES = 10


def without_sample(config: str) -> str:
    lines = [line.rstrip() for line in config.splitlines()]
    kept = [line for line in lines if not _COMMENTED_OUT.fullmatch(line)]
    shorter = "".join(f"{line}\n" for line in kept)
    with suppress(BadInputError):
        is_sample = len(lines) - len(kept) >= _SAMPLE_LINES
        if is_sample and (read := read_value(config)) and read == read_value(shorter):
            return shorter
    return config
