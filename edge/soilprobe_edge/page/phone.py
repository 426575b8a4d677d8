"""What the phone knows better than the probe: the time zone, which nothing sets on a Pi."""

from datetime import UTC, date, datetime, tzinfo
from urllib.parse import unquote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from flask import request


def zone() -> tzinfo | None:
    """That of the phone which is asking. None stands for the probe's own."""
    try:
        return ZoneInfo(unquote(request.cookies.get("zone", "")))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


def local(time: str) -> datetime:
    """A logged time, as the phone's clock would have shown it."""
    return datetime.fromisoformat(time).astimezone(zone())


def today() -> date:
    return datetime.now(UTC).astimezone(zone()).date()
