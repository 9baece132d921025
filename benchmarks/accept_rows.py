"""`accept` of many hot-fixes at once. The dump holds what Git builds, with those edits."""

from benchmarks.dumps import DUMP, write_dump
from benchmarks.large_sites import write_groups, write_objects
from benchmarks.measuring import PROGRAM, figures_of, run
from tests.accept.repository import Repository


def _accept(repository, kind, edits):
    """`edits` takes a number, and gives the hot-fix of that object of the kind."""
    names = [obj["metadata"]["name"] for obj in repository.sync().live if obj["kind"] == kind]
    for number, name in enumerate(names):
        repository.hot_fix(f"{kind}/{name}", edits(number))
    write_dump(repository.root, repository.live)
    done = run([PROGRAM, "accept", repository.path, "--dump", DUMP], repository.root)
    assert f"accepted {len(names):,} fields of {len(names):,} objects".encode() in done.output
    return figures_of(done.cost)


def _fewer_vfs(number):
    return {"spec.numVfs": 1 + number % 7}


def objects(folder, count):
    """Hand-written files. Each SR-IOV policy, and so every other object, has drifted."""
    repository = Repository(folder, path="objects")
    write_objects(repository.root / "objects", count)
    return _accept(repository, "SriovNetworkNodePolicy", _fewer_vfs)


def patches(folder, count):
    """The same objects in a base that another cluster shares, so that each needs a patch."""
    overlay = "resources:\n- ../../base\n"
    files = {f"overlays/{name}/kustomization.yaml": overlay for name in ("prod", "test")}
    repository = Repository(folder, files)
    write_objects(repository.root / "base", count)
    listed = "".join(f"- {index}.yaml\n" for index in range(count))
    repository.write({"base/kustomization.yaml": f"resources:\n{listed}"})
    return _accept(repository, "SriovNetworkNodePolicy", _fewer_vfs)


def groups(folder, count):
    """The site of `render-groups`. Each AMD group has drifted, in one of three fields."""
    repository = Repository(folder, path="overlays/site")
    write_groups(repository.root, count)
    fixes = (
        {"spec.driver.version": "30.20.1"},
        {"spec.driver.upgradePolicy.maxParallelUpgrades": 2},
        {"spec.driver.upgradePolicy.podDeletionPolicy.timeoutSeconds": 600},
    )
    return _accept(repository.render(), "DeviceConfig", lambda number: fixes[number % len(fixes)])
