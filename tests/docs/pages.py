"""The hand-written parts of the manual, as code blocks."""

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
