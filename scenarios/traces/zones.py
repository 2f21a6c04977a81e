"""Time zones as files name them, and local times as instants. All rules come from `zoneinfo`, on any system."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from scenarios.errors import InputError
from scenarios.records import Floats

_OFFSET = r"(?:UTC|GMT|Z)? ?(?:([+-])(\d\d|\d(?!\d)):?([0-5]\d)?h?)?"
_QUARTER_S = 900  # clocks change on the quarter of an hour
_SAME_DRIVE_S = 300
_EPOCH = datetime.fromtimestamp(0, UTC)


def named_zone(text: str, local: ZoneInfo, where: str) -> tzinfo:
    """From UTC, GMT+1, -04:00 or Europe/Berlin. Abbreviations are not unique, so only the local ones are known."""
    if offset := re.fullmatch(_OFFSET, text.replace("\N{MINUS SIGN}", "-"), re.IGNORECASE):
        sign, hours, minutes = offset.groups("0")
        if int(hours) <= 14:
            return timezone(timedelta(hours=int(hours), minutes=int(minutes)) * (-1 if sign == "-" else 1))
    elif text in (offsets := _abbreviations(local)):
        return timezone(offsets[text])
    elif "/" in text:
        try:
            return ZoneInfo(text)
        except ZoneInfoNotFoundError, ValueError, OSError:
            pass
    raise InputError(
        f"{where} names the time zone '{text}', which is unknown or means more than one. "
        "Write an offset such as UTC+01:00, or a name such as Europe/Berlin."
    )


def zone_in_heading(heading: str, local: ZoneInfo, where: str) -> tzinfo | None:
    """The zone that a column's name gives, as in `Time (UTC+1)`, `gmt_time` or `Date [Europe/Berlin]`."""
    named = re.search(
        r"(?i:UTC|GMT)(?: ?[+\N{MINUS SIGN}-]\d[\d:.]*)?"
        r"|(?<=[(\[])(?:[+-]\d[\d:]*|Z|[A-Z]{1,4}T|MSK|MES?Z|(?!Date|Year)[A-Z][a-z]{3,}(?:/[A-Z][\w-]+)+"
        r"|Eastern|Central|Mountain|Pacific|(?!Local|Date)(?:[A-Z][a-z]+ )+[Tt]ime)(?=[)\]])",
        heading,
    )
    if not named:
        return None
    # Above a whole column, CET stands for the local clock, in summer too.
    is_local = named[0] in _abbreviations(local) and named[0] not in ("UTC", "GMT")
    return local if is_local else named_zone(named[0], local, where)


def to_utc_s(clock_s: Floats, zone: tzinfo, where: str) -> Floats:
    """One recording's times on the clock of `zone`, in the file's order. NaN where the instant cannot be told."""
    if isinstance(zone, timezone):
        return clock_s - zone.utcoffset(None).total_seconds()
    known = np.isfinite(clock_s)
    quarters, which = np.unique(clock_s[known] // _QUARTER_S, return_inverse=True)
    offsets_s = np.array([_offsets_s(zone, quarter * _QUARTER_S) for quarter in quarters.tolist()]).reshape(-1, 2)
    early_s, late_s = (clock_s[known] - offset_s[which] for offset_s in offsets_s.T)
    if (skipped := late_s < early_s).any():
        raise InputError(
            f"{where} has the time {_EPOCH + timedelta(seconds=clock_s[known][skipped][0]):%Y-%m-%d %H:%M}, which "
            f"the clocks of {zone} skip. Name the times' zone in the column's heading, as in 'time (UTC)'."
        )
    utc_s = clock_s.copy()
    utc_s[known] = early_s if (early_s == late_s).all() else _unfolded(early_s, late_s)
    return utc_s


def _unfolded(early_s: Floats, late_s: Floats) -> Floats:
    """When the clocks go back, an hour comes twice. The order of the rows, or the drive around it, tells which."""
    if np.sign(np.diff(early_s)).sum() < 0:  # newest first
        return _unfolded(early_s[::-1], late_s[::-1])[::-1]
    twice = np.flatnonzero(late_s > early_s)
    utc_s, sure_s = early_s.copy(), np.delete(early_s, twice)
    for night in np.split(twice, np.flatnonzero(np.abs(np.diff(early_s[twice])) > 86_400) + 1):
        step_s = np.diff(early_s[night])
        back = np.flatnonzero(step_s < 0)
        if len(back) == 1 and step_s[back[0]] < -60:  # a few seconds back is only a late row
            second = night[back[0] + 1 :]
            utc_s[second] = late_s[second]
            continue
        for rows in np.split(night, np.flatnonzero(np.abs(step_s) > _SAME_DRIVE_S) + 1):
            goes_on = (np.abs(sure_s - early_s[rows].min()) <= _SAME_DRIVE_S).any()
            leads_on = (np.abs(sure_s - late_s[rows].max()) <= _SAME_DRIVE_S).any()
            utc_s[rows] = np.nan if goes_on == leads_on else early_s[rows] if goes_on else late_s[rows]
    return utc_s


@lru_cache(maxsize=1 << 16)
def _offsets_s(zone: tzinfo, clock_s: float) -> tuple[float, ...]:
    """Before and after a change of the clocks, or the same twice."""
    clock = (_EPOCH + timedelta(seconds=clock_s)).replace(tzinfo=zone)
    return tuple(clock_s - clock.replace(fold=fold).timestamp() for fold in (0, 1))


def _abbreviations(zone: ZoneInfo) -> dict[str | None, timedelta]:
    seasons = (datetime(2024, month, 15, tzinfo=zone) for month in (1, 7))
    return {season.tzname(): season.utcoffset() or timedelta() for season in seasons}
