"""Every image passes through here, to be listed and, on a disconnected cluster, redirected."""

from gitops.catalog import openshift
from gitops.kube.fields import Obj
from gitops.spec.models.cluster import Cluster
from gitops.stack.dockerfiles import qualified


class Images:
    def __init__(self, spec: Cluster) -> None:
        self._disconnected = spec.disconnected
        #: What must be mirrored, as it is named at its source.
        self.sources: set[str] = set()

    def _is_inside(self, image: str) -> bool:
        host = qualified(image).partition("/")[0]
        if host == openshift.INTERNAL_REGISTRY:
            return True
        if self._disconnected is None:
            return False
        on_mirror = host == self._disconnected.mirror.partition("/")[0]
        return on_mirror or host.partition(":")[0] in self._disconnected.reachable

    def note(self, image: str) -> None:
        if not self._is_inside(image):
            self.sources.add(qualified(image))

    def redirected(self, image: str) -> str:
        """The mirror takes the host's place and the path stays, which is oc-mirror's layout."""
        if self._disconnected is None or self._is_inside(image):
            return image
        return f"{self._disconnected.mirror}/{qualified(image).partition('/')[2]}"

    def use(self, image: str) -> str:
        """The name by which the cluster pulls this image."""
        self.note(image)
        return self.redirected(image)

    def in_parts(self, image: str, suffix: str = "") -> Obj:
        """An image as repository, name and version. The operator adds `suffix` to the tag."""
        tagged, _, digest = qualified(image).partition("@")
        repository, _, last = self.redirected(tagged).rpartition("/")
        name, _, tag = last.partition(":")
        self.note(image if digest else image + suffix)
        return {"repository": repository, "image": name, "version": digest or tag}
