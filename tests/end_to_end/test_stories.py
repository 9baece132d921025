"""At each step the verdict is the machines' truth, and the plan is what the operators then did.

`make test` runs these on the stand-ins, and `make test-real` on the real operators.
"""

import time

import pytest

from tests.end_to_end.defaults import DEFAULTS
from tests.end_to_end.dra import DRA
from tests.end_to_end.fields import FIELDS
from tests.end_to_end.lives import LIVES, VARIANTS
from tests.end_to_end.sharing import SHARING
from tests.end_to_end.story import tell
from tests.end_to_end.training import TRAINING
from tests.lab.real import bundles

pytestmark = pytest.mark.lab
STORIES = LIVES | VARIANTS | DRA | {f"fields-{name}": story for name, story in FIELDS.items()}
STORIES |= {f"defaults-{name}": story for name, story in DEFAULTS.items()} | TRAINING | SHARING


@pytest.mark.parametrize(
    "name",
    [name if name in LIVES else pytest.param(name, marks=pytest.mark.extended) for name in STORIES],
)
def test_story(lab, tmp_path, pytestconfig, name):
    for release in STORIES[name].releases if pytestconfig.option.real_operators else ():
        if problems := bundles.nvidia(release).missing():
            pytest.skip(f"it needs an earlier NVIDIA operator: {problems[0]}")
    folder, found = tmp_path / name, []
    folder.mkdir()
    started = time.monotonic()
    for step, problems in tell(lab, STORIES[name], folder):
        print(f"{name}: {step.name} ({time.monotonic() - started:.0f} s)", *problems, sep="\n    ")
        found += [f"{step.name}: {problem}" for problem in problems]
    if found:
        pytest.fail("\n".join(found), pytrace=False)
