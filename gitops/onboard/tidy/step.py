"""What a step of `tidy` says of itself."""

from dataclasses import dataclass, field


@dataclass
class Said:
    #: What it changed.
    done: list[str] = field(default_factory=list)
    #: What it left as it is, and why.
    left: list[str] = field(default_factory=list)
