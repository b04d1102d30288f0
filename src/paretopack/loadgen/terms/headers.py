"""What a response's headers say of limits."""

import contextlib
import re
import time

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

_QUOTA = re.compile(r"[a-z-]{0,20}rate-?limit[a-z-]{0,30}-(limit|policy)[a-z0-9-]{0,30}")
_PLAIN = re.compile(r'[\w ,;="./-]{1,80}', re.ASCII)
_NUMBER = re.compile(r"\d{1,12}(\.\d+)?", re.ASCII)
_MOST_QUOTAS = 12


class Headers(dict[str, str]):
    """By their names in lower case."""

    def on_header(self, name: bytes, value: bytes) -> None:
        self[name.decode("latin-1").lower()] = value.decode("latin-1").strip()


def headers_in(head: bytes) -> Headers:
    """`head` may run on into the body."""
    with contextlib.suppress(HttpParserError, HttpParserUpgrade):
        HttpResponseParser(headers := Headers()).feed_data(head)
    return headers


def quota_in(headers: Headers) -> dict[str, str]:
    """Word for word, since one name is a minute's quota at one provider and a day's at another."""
    found = [(name, value) for name, value in headers.items() if _QUOTA.fullmatch(name) and _PLAIN.fullmatch(value)]
    return dict(sorted(found)[:_MOST_QUOTAS])


def retry_after_s(headers: Headers) -> float | None:
    """A date is taken against the server's own clock, where it gives that."""
    if _NUMBER.fullmatch(exact := headers.get("retry-after-ms", "")):
        return float(exact) / 1000
    if _NUMBER.fullmatch(said := headers.get("retry-after", "")):
        return float(said)
    if not said or (then := _moment(said)) is None:
        return None
    return max(then - (_moment(headers.get("date", "")) or time.time()), 0.0)


def _moment(date: str) -> float | None:
    import email.utils  # slow to import, and few servers send a date

    try:
        parts = email.utils.parsedate_tz(date)
        return float(email.utils.mktime_tz(parts)) if parts else None
    except (ValueError, OverflowError):
        return None
