"""Logs and Sentry. Every string passes one filter for secrets on its way out."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from pydantic import SecretStr

from bot.report.markdown import printable
from bot.store.urls import parse_url
from bot.work.settings import BadSettings, Settings

log_context: ContextVar[Mapping[str, object]] = ContextVar("log_context")
"""Fields for every line that the current task logs."""

_HIDDEN = "[redacted]"
_SECRET_SHAPES = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*-----)?",
    r"(?:gh[opsur]_|github_pat_)[\w.-]{8,}",
    r"(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]*",  # a JSON web token
    r"(?<=://)[^/\s]+(?=@)",  # a URL's user and password
    r"(?i:(?<=\bbearer )|(?<=\bbasic )|(?<=authorization: token ))[\w.+/=-]{16,}",
)
_RECORD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class Redactor:
    """Hides the given secrets, and any text that has the shape of one."""

    def __init__(self, secrets: Iterable[str]) -> None:
        # Hiding a very short one would garble every line, and so give it away.
        known = sorted((secret for secret in secrets if len(secret) >= 6), key=len, reverse=True)
        self._pattern = re.compile("|".join([*_SECRET_SHAPES, *map(re.escape, known)]))

    @classmethod
    def of(cls, settings: Settings) -> "Redactor":
        secrets = [it.get_secret_value() for _, it in settings if isinstance(it, SecretStr)]
        store = parse_url(settings.store_url)
        for name in ("password", "sslpassword"):
            secrets += store.normalized_query.get(name, ())
        return cls([*secrets, store.password or ""])

    def __call__(self, value: Any) -> Any:
        """The value as JSON data, without secrets."""
        if value is None or isinstance(value, bool | int | float):
            return value
        if isinstance(value, Mapping):
            return {str(name): self(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self(item) for item in value]
        return self._pattern.sub(_HIDDEN, str(value))


class LogFormatter(logging.Formatter):
    """One JSON object a line, or for a terminal, the same fields as text."""

    def __init__(self, redact: Redactor, for_terminal: bool = False) -> None:
        super().__init__()
        self._redact = redact
        self._for_terminal = for_terminal

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC)
        message = self._redact(record.getMessage())
        extra = {name: value for name, value in vars(record).items() if name not in _RECORD_FIELDS}
        fields = self._redact({**log_context.get({}), **extra})
        trace = self._redact(self.formatException(record.exc_info)) if record.exc_info else ""
        if self._for_terminal:
            words = [f"{time.astimezone():%H:%M:%S} {record.levelname:7}", message]
            line = " ".join([*words, *(f"{name}={value}" for name, value in fields.items())])
            return printable(f"{' '.join(line.splitlines())}\n{trace}".rstrip())
        head = {
            "time": time.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message,
        }
        return json.dumps(head | fields | ({"traceback": trace} if trace else {}))


def start_logging(settings: Settings) -> None:
    redact = Redactor.of(settings)
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormatter(redact, sys.stderr.isatty()))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("bot").setLevel(settings.merge_train_log_level.upper())
    logging.captureWarnings(True)
    if settings.sentry_dsn:
        _start_sentry(settings.sentry_dsn.get_secret_value(), redact)


def _start_sentry(dsn: str, redact: Redactor) -> None:
    import sentry_sdk  # Those who do not use it need not keep it in memory.
    from sentry_sdk.integrations.atexit import AtexitIntegration
    from sentry_sdk.integrations.logging import LoggingIntegration
    from sentry_sdk.utils import BadDsn

    try:
        sentry_sdk.init(
            dsn,
            # The other integrations would add requests, queries and git's command lines.
            default_integrations=False,
            auto_enabling_integrations=False,
            integrations=[
                LoggingIntegration(level=None, event_level=logging.ERROR),
                AtexitIntegration(lambda pending, timeout: None),
            ],
            data_collection={"stack_frame_variables": False},  # They hold tokens.
            before_send=lambda event, hint: redact({**event, "tags": log_context.get({})}),
        )
    except (BadDsn, ValueError):
        raise BadSettings(
            "SENTRY_DSN is not valid. Copy it from Client Keys in the Sentry project's settings."
        ) from None
