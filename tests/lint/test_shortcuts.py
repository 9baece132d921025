"""An index spares the rules pairs that cannot matter, and must hide none that can."""

import copy
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from gitops.kube.label_index import LabelIndex
from gitops.kube.selectors import required_values, selects
from gitops.lint import cross_check
from gitops.lint.overlap import Rivals, allowed_by_selector, label_selectors_overlap
from gitops.lint.rules import pools
from gitops.stack.machine_configs import HostConfig
from tests.lint.test_rules import FAULTS, SOUND

KEYS, VALUES = st.sampled_from(["a", "b", "kubernetes.io/os"]), st.sampled_from(["", "1", "2"])
LABELS = st.dictionaries(KEYS, VALUES)
REQUIREMENTS = st.fixed_dictionaries(
    {
        "key": KEYS,
        "operator": st.sampled_from(["In", "In", "NotIn", "Exists", "DoesNotExist"]),
        "values": st.lists(VALUES, max_size=2),
    }
)
SELECTORS = st.lists(
    st.fixed_dictionaries(
        {"matchLabels": LABELS, "matchExpressions": st.lists(REQUIREMENTS, max_size=2)}
    ),
    max_size=8,
)
ARGUMENTS = st.lists(
    st.builds(
        "{}={}".format,
        st.sampled_from(["iommu", "intel_iommu", "amd-iommu", "pci", "console", "a-b", "a_b", ""]),
        st.sampled_from(["on", "off", "pt", "nopt"]),
    ),
    min_size=1,
    max_size=2,
).map(tuple)


@given(SELECTORS, LABELS)
def test_the_index_keeps_every_selector_that_takes_the_labels(selectors, labels):
    candidates = LabelIndex(selectors, required_values).candidates(labels)
    assert [s for s in candidates if selects(s, labels)] == [
        s for s in selectors if selects(s, labels)
    ]


@given(SELECTORS)
def test_the_rivals_hold_every_earlier_selector_that_overlaps(selectors):
    rivals = Rivals(selectors, allowed_by_selector)
    for index, one in enumerate(selectors):
        assert [s for s in rivals.before(index) if label_selectors_overlap(one, s)] == [
            s for s in selectors[:index] if label_selectors_overlap(one, s)
        ]


def test_selectors_for_one_host_each_narrow_to_that_host():
    hosts = [{"matchLabels": {"role": "gpu", "host": str(n % 50)}} for n in range(51)]
    assert list(Rivals(hosts, allowed_by_selector).before(50)) == [hosts[0]]
    index = LabelIndex(hosts, required_values)
    assert index.candidates({"role": "gpu", "host": "7"}) == [hosts[7]]


@settings(max_examples=200)
@given(ARGUMENTS, ARGUMENTS)
def test_arguments_that_override_others_share_a_subject_with_them(ours, theirs):
    one, other = HostConfig(kernel_arguments=ours), HostConfig(kernel_arguments=theirs)
    is_overridden = bool(one.shortfalls(HostConfig(kernel_arguments=ours + theirs)))
    assert not is_overridden or one.subjects & other.subjects


def crowded(seed):
    """The objects of several cases that have a kind in common, some under other names."""
    chance = random.Random(seed)
    cases = [*(row[1:] for row in FAULTS if row[0] != "misspelt-kind"), *SOUND.values()]
    kind = chance.choice(chance.choice(list(filter(None, cases))))["kind"]
    alike = [case for case in cases if any(obj["kind"] == kind for obj in case)]
    objects = [copy.deepcopy(obj) for case in chance.choices(alike, k=6) for obj in case]
    for obj in objects:
        obj["metadata"]["name"] += chance.choice(["", "a", "b", "c"])
        if kind == obj["kind"] == "MachineConfig":
            words = ["iommu=pt", "iommu=off", "intel_iommu=on", "a=1", "a=2"]
            obj["spec"]["kernelArguments"] = chance.sample(words, chance.randrange(3))
    return objects


def test_the_rules_find_the_same_when_no_index_rules_anything_out(monkeypatch):
    sets = list(map(crowded, range(150)))
    found = list(map(cross_check, sets))
    monkeypatch.setattr(Rivals, "_indexes", lambda self, _: range(len(self._objects)))
    monkeypatch.setattr(LabelIndex, "candidates", lambda self, _: self._things)
    monkeypatch.setattr(pools, "_stance", lambda *_: pools._Stance(object(), ()))
    assert list(map(cross_check, sets)) == found
