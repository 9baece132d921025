"""The words in which a component says what a change of each of its fields does.

An entry covers all that lies below it, so none stands for a block whose fields may differ.
"""

from enum import Enum, auto

Steps = tuple[str, ...]
IMAGE_FIELDS = "repository image version imagePullPolicy imagePullSecrets"
PROBE_FIELDS = "startupProbe livenessProbe readinessProbe"


class FieldEffect(Enum):
    #: Changes the driver that a node should run.
    DRIVER = auto()
    #: Changes the pod that holds a driver, and not what that installs.
    DRIVER_POD = auto()
    #: Restarts an operand's pods.
    PODS = auto()
    #: Applies to the pods that start after it.
    NEW_PODS = auto()
    #: Applies to the images that KMM builds after it, which are only those that are missing.
    NEW_IMAGES = auto()
    #: A rule of its own reads the field.
    READ = auto()
    #: Touches nothing that runs.
    NONE = auto()


def fields_under(parents: str, **by_effect: str) -> dict[Steps, FieldEffect]:
    """A table of fields in `spec`. `parents` and each value are dotted paths and spaces."""
    return {
        ("spec", *filter(None, parent.split(".")), *path.split(".")): FieldEffect[effect.upper()]
        for parent in parents.split() or [""]
        for effect, paths in by_effect.items()
        for path in paths.split()
    }
