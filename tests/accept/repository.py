"""A repository on disk, and a dump of a cluster in which a person has edited what Git holds."""

import copy
import difflib
import json
import shutil
from textwrap import dedent

from gitops.kube.load_restrictor import LoadRestrictor
from gitops.sources.manifests import build_objects
from tests.lab.tools import CHECKOUT
from tests.support.cli import run

WHEN = "2027-01-12T09:30:00Z"
#: Removes a field.
GONE = object()


def owned(old, new):
    """The fieldsV1 of whoever made this edit. A list is owned as one value."""
    if not isinstance(new, dict):
        return {}
    old = old if isinstance(old, dict) else {}
    found = {key: owned(old.get(key), v) for key, v in new.items() if old.get(key) != v}
    return {f"f:{k}": inner for k, inner in found.items() if inner or not isinstance(new[k], dict)}


def edited(obj, edits):
    """`edits` gives each path a value, GONE, or a function of the old value."""
    obj = copy.deepcopy(obj)
    for path, value in edits.items():
        steps = path.split(".") if isinstance(path, str) else path
        *above, last = (int(s) if str(s).isdecimal() else s for s in steps)
        holder = obj
        for step in above:
            holder = holder[step] if isinstance(step, int) else holder.setdefault(step, {})
        if value is GONE:
            del holder[last]
        else:
            holder[last] = value(holder[last]) if callable(value) else value
    return obj


class Repository:
    def __init__(self, folder, files=(), path="overlays/prod", flags=""):
        self.root, self.dump = folder / "repository", folder / "dump.json"
        self.path, self._flags = path, flags
        (self.root / ".git").mkdir(parents=True)
        self.write(dict(files))
        self.live = None

    @classmethod
    def of_example(cls, folder, name):
        repository = cls(folder, path=f"overlays/{name}")
        for top in ("overlays", "generated"):
            shutil.copytree(CHECKOUT / top / name, repository.root / top / name)
        return repository

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            data = dedent(content).lstrip("\n").encode() if isinstance(content, str) else content
            (self.root / name).write_bytes(data)

    def run(self, line, *arguments):
        return run(line, *arguments, *self._flags.split(), cwd=self.root)

    def render(self):
        outcome = self.run("render")
        assert outcome.code == 0, outcome.stderr
        return self

    def build(self, path=None):
        return build_objects([self.root / (path or self.path)], self.root, LoadRestrictor.NONE)

    def files(self):
        found = (path for path in self.root.rglob("*") if path.is_file())
        names = {path.relative_to(self.root).as_posix(): path for path in found}
        return {name: p.read_bytes() for name, p in names.items() if not name.startswith(".git/")}

    def sync(self):
        self.live = self.build()
        for obj in self.live:
            obj["metadata"]["managedFields"] = [_write("argocd-controller", "Apply", {"f:x": {}})]
        return self

    def hot_fix(self, name, edits, manager="kubectl-edit"):
        """Edits the live object that is called KIND or KIND/NAME."""
        if self.live is None:
            self.sync()
        (index,) = (i for i, o in enumerate(self.live) if name in (o["kind"], _name(o)))
        old = self.live[index]
        self.live[index] = new = edited(old, edits)
        new["metadata"]["managedFields"].append(_write(manager, "Update", owned(old, new)))

    def against_dump(self, line):
        self.dump.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": self.live}))
        return self.run(f"{line} {self.path} --dump", self.dump)

    def drift(self):
        return self.against_dump("check -o json").json["drift"]

    def accept(self):
        """Accepts all, and gives the changed lines of each file that people write."""
        before = self.files()
        self.outcome = self.against_dump("accept")
        assert self.outcome.code == 0, self.outcome.stdout + self.outcome.stderr
        after = self.files()
        assert self.drift() == []
        assert "nothing to accept" in self.against_dump("accept").stdout
        assert self.files() == after
        if (self.root / "generated").exists():
            assert self.run("render --check").code == 0
        return changed_lines(before, after)

    def refused(self, code, flags=""):
        """What a run says that has to leave every file alone."""
        before = self.files()
        outcome = self.against_dump(f"accept {flags}")
        assert (outcome.code, self.files()) == (code, before), outcome.stdout + outcome.stderr
        return " ".join((outcome.stdout + outcome.stderr).split())


def changed_lines(before, after):
    def lines(name):
        old, new = (side.get(name, b"").decode().splitlines() for side in (before, after))
        found = list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]
        return [line[0] + line[1:].strip() for line in found if line[0] != "@"]

    names = (name for name in sorted(before | after) if before.get(name) != after.get(name))
    return {name: lines(name) for name in names if not name.startswith("generated/")}


def _name(obj):
    return f"{obj['kind']}/{obj['metadata']['name']}"


def _write(manager, operation, fields):
    return {"manager": manager, "operation": operation, "time": WHEN, "fieldsV1": fields}
