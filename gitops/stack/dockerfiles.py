"""What a Dockerfile reaches for, as far as its text shows."""

import re
from collections.abc import Mapping

_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
_ARGUMENT = re.compile(r"""(?i)ARG\s+(\w+)=["']?([^\s"']+)""")
_FROM = re.compile(r"(?i)FROM\s+(?:--\S+\s+)*(\S+)(?:\s+AS\s+(\S+))?")
_COPIED_FROM = re.compile(r"(?:--|,)from=([^\s,]+)")
_URL_HOST = re.compile(r"://(?:[^\s/@]+@)?([\w-]+\.[\w.-]+)")
_INSTALL = re.compile(r"\b(?:microdnf|dnf|yum|pip3?)\s+(?:-\S+\s+)*install\b")


def qualified(image: str) -> str:
    """An image's name, with the host that a container runtime assumes where none is given."""
    host, slash, _ = image.partition("/")
    if slash and ("." in host or ":" in host or host == "localhost"):
        return image
    return f"docker.io/{image}" if slash else f"docker.io/library/{image}"


def host_of(image: str) -> str:
    """The host of an image's registry, without its port."""
    return qualified(image).partition("/")[0].partition(":")[0]


def _instructions(dockerfile: str) -> list[str]:
    lines = (line.strip() for line in dockerfile.splitlines())
    text = "\n".join(line for line in lines if not line.startswith("#"))
    return text.replace("\\\n", " ").splitlines()


def pulled_images(dockerfile: str, arguments: Mapping[str, str] | None = None) -> list[str]:
    """The images that a build pulls, less those that KMM fills in, such as the Driver Toolkit."""
    defaults: dict[str, str] = {}
    stages, named = {"scratch"}, []
    for instruction in _instructions(dockerfile):
        if argument := _ARGUMENT.match(instruction):
            defaults[argument[1]] = argument[2]
        elif base := _FROM.match(instruction):
            named += [] if base[1].lower() in stages else [base[1]]
            stages.add((base[2] or "").lower())
        else:
            named += (i for i in _COPIED_FROM.findall(instruction) if i.lower() not in stages)
    defaults |= arguments or {}
    images = (_VARIABLE.sub(lambda v: defaults.get(v[1] or v[2], v[0]), name) for name in named)
    return [image for image in images if not (image.startswith("$") or image.isdecimal())]


def hosts(dockerfile: str) -> set[str]:
    """The hosts in a Dockerfile's images and URLs."""
    in_urls = _URL_HOST.findall("\n".join(_instructions(dockerfile)))
    return {*in_urls, *map(host_of, pulled_images(dockerfile))}


def installs_packages(dockerfile: str) -> bool:
    return any(map(_INSTALL.search, _instructions(dockerfile)))
