"""A file of a verbatim MachineConfig that is given as text, and the data URL that it comes to.

The operator compares the URL as written, so the spec also says how the site had encoded it.
"""

import base64
import re
from typing import Any
from urllib.parse import quote

from gitops.kube.fields import MalformedError, Obj, items, text

TEXT, UNESCAPED = "text", "unescaped"
_USUAL_START = "data:text/plain;base64,"
_FILES = ("config", "storage", "files")


def _source(contents: Obj) -> str:
    start, content = text(contents, "source") or _USUAL_START, text(contents, TEXT)
    if not re.fullmatch("data:[^,]*,", start):
        raise MalformedError("beside text, source is only the start of a data URL, such as data:,")
    if text(contents, "compression") or contents.get("verification"):
        raise MalformedError("text takes no compression and no verification")
    if start.endswith(";base64,"):
        return start + base64.b64encode(content.encode()).decode()
    return start + quote(content, safe=text(contents, UNESCAPED).replace("%", ""))


def form_of(source: str, content: str) -> Obj | None:
    """The fields of `contents` that give exactly this source, if any do."""
    start, comma, payload = source.partition(",")
    form = {} if start + comma == _USUAL_START else {"source": start + comma}
    unescaped = "".join(sorted(set(re.sub(r"[\w.~%-]", "", payload))))
    if unescaped and not start.endswith(";base64"):
        form[UNESCAPED] = unescaped
    form[TEXT] = content
    return form if _source(form) == source else None


def encoded(config: Obj) -> Any:
    """The `spec` of a MachineConfig with each text encoded. Raises MalformedError."""
    try:
        files = items(config, *_FILES)
    except MalformedError:
        return config
    for index, file in enumerate(files):
        if isinstance(contents := file.get("contents"), dict) and TEXT in contents:
            # Few specs have such a file, and every render would load the YAML editor.
            from gitops.kube.yaml.editing import with_value

            rest = {key: value for key, value in contents.items() if key not in (TEXT, UNESCAPED)}
            place = (*_FILES, index, "contents")
            config = with_value(config, place, rest | {"source": _source(contents)})
    return config
