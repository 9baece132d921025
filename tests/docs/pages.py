"""The written parts of the manual: their code blocks, and the outputs that they show."""

import re
import textwrap

from tools import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def blocks(page, *languages, section=""):
    text = page.read_text(encoding="utf-8")
    if section:
        text = text.split(f"\n## {section}\n")[1].partition("\n## ")[0]
    found = _BLOCK.findall(text)
    return [(kind, textwrap.dedent(body)) for kind, body in found if kind in languages]


def prose(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))


def shown_outputs():
    """By its command line, what each `console` block says that gpu-gitops prints."""
    found = [body.partition("\n") for page in PAGES for _, body in blocks(page, "console")]
    outputs = {line.removeprefix("$ gpu-gitops "): output for line, _, output in found}
    assert len(outputs) == len(found), "two blocks show the same command"
    return outputs


def assert_shown(command, printed, varying="(?!)"):
    """A line of `...` stands for any lines, and `varying` matches what differs between runs."""
    shown, printed = (re.sub(varying, "", text) for text in (shown_outputs()[command], printed))
    pattern = r"(?:.*\n)*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", shown)))
    assert re.fullmatch(pattern, printed), f"the manual shows:\n{shown}\nit prints:\n{printed}"
