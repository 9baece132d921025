"""Keeps a CI runner from obeying text that we print.

GitHub Actions and Gitea take a line that opens with `::` for a command, and GitHub also `##[`
anywhere in a line. Each format has an escape of its own, so that parsers still read the same value.
"""

import re

# The runner trims white space, and its comparison passes over characters of no width.
_UNSEEN = r"(?:[^\S\r\n]|[\0-\x08\x0e-\x1f\x7f-\x9f\xad\u200b-\u200f\u2060-\u206f\ufeff])*"
_OPENING = re.compile(rf"(?<![^\r\n])({_UNSEEN})::")
_INLINE = "##["


def has_command(text: str) -> bool:
    return _INLINE in text or ("::" in text and _OPENING.search(text) is not None)


def _escaped(text: str, colon: str, bracket: str) -> str:
    if "::" in text:
        text = _OPENING.sub(lambda found: f"{found[1]}{colon}:", text)
    return text.replace(_INLINE, f"##{bracket}")


def inert_text(text: str) -> str:
    """Terminal text or Markdown, escaped so that no runner finds a command in it."""
    return _escaped(text, r"\:", r"\[")


def inert_json(text: str) -> str:
    """JSON, or YAML with such values in double quotes, escaped in the same way."""
    return text.replace(_INLINE, r"##\u005b")


def inert_xml(text: str) -> str:
    return _escaped(text, "&#58;", "&#91;")
