"""Edits that are tried in rounds must end where one after another would."""

import random
import sys

import pytest
import yaml

from gitops.onboard import rounds
from tests.lab.api import new
from tests.onboard.tidying import Repository

PARTS = 4


def site(seed):
    """Drivers for one host each, of both vendors, which differ in a field here and there."""
    chance = random.Random(seed)

    def some(**fields):
        return {name: value for name, value in fields.items() if chance.random() < 0.5}

    yield new("ClusterPolicy", "p", spec={"driver": {"useNvidiaDriverCRD": True}})
    for n in range(PARTS):
        host = {"kubernetes.io/hostname": f"host-{n}"}
        if seed % 2:
            driver = {"enable": True, "version": "7.0"} | some(useSourceImage=True, blacklist=False)
            spec = {"selector": host, "driver": driver} | some(testRunner={"enable": False})
            yield new("DeviceConfig", f"d{n}", "openshift-amd-gpu", spec=spec)
        else:
            spec = {"driverType": "gpu", "nodeSelector": host, "version": "580.126.20"}
            spec |= some(tolerations=[{"key": "a", "operator": "Exists"}], usePrecompiled=False)
            yield new("NVIDIADriver", f"d{n}", spec=spec)


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(n, marks=pytest.mark.extended) for n in range(2, 10))]
)
def test_import_and_tidy_write_the_same_files(seed, tmp_path, monkeypatch):
    written = []
    for few in (PARTS - 2, sys.maxsize):
        monkeypatch.setattr(rounds, "_FEW", few)
        repository = Repository(tmp_path / str(few))
        repository.add("site", yaml.safe_dump_all(site(seed)), "4.20")
        written.append((repository.files(), repository.tidy(), repository.files()))
    assert written[0] == written[1]
