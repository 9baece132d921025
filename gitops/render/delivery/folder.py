"""A syncer's folder in `generated/<name>/`."""

from dataclasses import dataclass, field

from gitops.kube.fields import Obj
from gitops.kube.yaml.writer import write_yaml
from gitops.render import files
from gitops.render.rendering import Rendering


@dataclass
class Folder:
    out: Rendering
    name: str
    _resources: list[str] = field(default_factory=list)

    def add(self, file: str, why: str, obj: Obj) -> None:
        """An object that the folder's kustomization builds."""
        self._resources.append(file)
        self.add_loose(file, why, obj)

    def add_loose(self, file: str, why: str, content: Obj) -> None:
        self._write(file, why, write_yaml(content))

    def close(self, why: str) -> None:
        self._write(files.KUSTOMIZATION, why, files.kustomization(self._resources))

    def _write(self, file: str, why: str, text: str) -> None:
        self.out.side_files[f"{self.name}/{file}"] = files.header(self.out.spec.name, why) + text
