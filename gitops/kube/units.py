"""Quantities, durations and timestamps as Kubernetes writes them."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

_SCALES = {
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate("num", -3)},
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate("kMGTPE", 1)},
    **{f"{suffix}i": Decimal(1024) ** power for power, suffix in enumerate("KMGTPE", 1)},
}
_QUANTITY = re.compile(
    r"([+-]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][+-]?\d{1,2})?)([KMGTPE]i|[numkMGTPE])?"
)
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(rf"(\d{{1,6}}(?:\.\d{{1,9}})?)({'|'.join(_SECONDS)})")
_DURATION = re.compile(rf"(?:{_DURATION_PART.pattern}){{1,8}}")


def parse_quantity(value: object) -> Decimal | None:
    """`1k` is 1000. Anything that is no quantity gives None."""
    match = _QUANTITY.fullmatch(str(value))
    return Decimal(match[1]) * _SCALES.get(match[2], 1) if match else None


def parse_duration(value: str) -> timedelta | None:
    """Reads Go's form (`1h30m`), and days. Anything else gives None."""
    if not _DURATION.fullmatch(value):
        return None
    parts = _DURATION_PART.findall(value)
    return timedelta(seconds=sum(float(amount) * _SECONDS[unit] for amount, unit in parts))


def format_duration(duration: timedelta) -> str:
    minutes, seconds = divmod(round(duration.total_seconds()), 60)
    hours, minutes = divmod(minutes, 60)
    parts = ((hours, "h"), (minutes, "m"), (seconds, "s"))
    return "".join(f"{amount}{unit}" for amount, unit in parts if amount) or "0s"


def rough_duration(duration: timedelta) -> str:
    """In its two largest units, as `3d4h` or `12m5s`, for a reader and not for a program."""
    seconds = max(int(duration.total_seconds()), 0)
    if seconds < _SECONDS["d"]:
        unit = 60 if seconds >= _SECONDS["h"] else 1
        return format_duration(timedelta(seconds=seconds - seconds % unit))
    hours = duration.seconds // 3600
    return f"{duration.days}d" + (f"{hours}h" if hours else "")


def parse_time(value: object) -> datetime | None:
    """Reads RFC 3339. A time with no zone is UTC, and anything else gives None."""
    try:
        moment = datetime.fromisoformat(str(value))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
