"""The server's settings, from the environment."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import AfterValidator, BaseModel, Field, SecretStr, ValidationError, field_validator
from yarl import URL

from bot.store.urls import parse_url, sqlite_url

_GITHUB = "https://github.com"
_KEY_FIX = "Generate a private key on the App's settings page, and give the whole .pem file."
_DISKLESS_HOSTS = {
    "DYNO": "Heroku",
    "GAE_ENV": "App Engine",
    "GAE_INSTANCE": "App Engine",
    "K_SERVICE": "Cloud Run",
}


class BadSettings(Exception):
    """Invalid settings. Each problem names a setting, the cause and the fix, never its value."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


def _web_address(value: str) -> str:
    try:
        url = URL(value)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or url.user or url.query_string:
        raise ValueError("is not a plain web address. Write it like https://example.com")
    return value.rstrip("/")


_WebAddress = Annotated[str, AfterValidator(_web_address)]
_Seconds = Annotated[float, Field(allow_inf_nan=False)]


class Settings(BaseModel, frozen=True, hide_input_in_errors=True):
    """The server's settings. Each field is the variable of that name in capitals.

    A field's description tells users how to fix a bad value.
    """

    host: str = "127.0.0.1"
    port: int = Field(8080, ge=0, le=65535, description="Give a port number")
    database_url: SecretStr | None = None
    merge_train_data: Path = Path("data")
    github_app_id: int = Field(
        gt=0,
        description="Give the number after “App ID” on the App's settings page, or create an App "
        "with `merge-train setup` and pass its file to --env-file",
    )
    private_key: SecretStr
    """In PEM form, from `GITHUB_PRIVATE_KEY` or `GITHUB_PRIVATE_KEY_FILE`."""
    github_webhook_secret: SecretStr = Field(
        description="Give the webhook secret that is set on the App's settings page"
    )
    github_client_id: str | None = None
    github_client_secret: SecretStr | None = None
    github_url: _WebAddress = _GITHUB
    github_api_url: _WebAddress | None = None
    sentry_dsn: SecretStr | None = None
    merge_train_public_url: _WebAddress | None = None
    merge_train_metrics_token: SecretStr | None = None
    merge_train_write_spacing: _Seconds = Field(1.0, ge=0, description="Give seconds, such as 1")
    merge_train_sweep_interval: _Seconds = Field(300, gt=0, description="Give seconds, such as 300")
    merge_train_workers: int = Field(8, ge=1, le=256, description="Give a number, such as 8")
    merge_train_log_level: str = Field(
        "info",
        pattern="(?i)^(debug|info|warning|error)$",
        description="Give debug, info, warning or error",
    )

    @field_validator("database_url")
    @classmethod
    def _check_database_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None:
            parse_url(url.get_secret_value())
        return url

    @property
    def api_url(self) -> str:
        return self.github_api_url or api_url_of(self.github_url)

    @property
    def data(self) -> Path:
        return self.merge_train_data.expanduser().absolute()

    @property
    def store_url(self) -> str:
        """`DATABASE_URL`, or a SQLite file in the data folder."""
        if self.database_url:
            return self.database_url.get_secret_value()
        return sqlite_url(self.data / "merge-train.db")


def api_url_of(github_url: str) -> str:
    """Where the GitHub at this web address keeps its API."""
    host = URL(github_url).host or ""
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host}"
    return f"{github_url.rstrip('/')}/api/v3"


def _read_key_file(path: str) -> str:
    try:
        with Path(path).expanduser().open("rb") as file:
            return file.read(65536).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadSettings("GITHUB_PRIVATE_KEY_FILE is not UTF-8. Save it as UTF-8.") from None
    except (OSError, RuntimeError) as error:
        raise BadSettings(
            f"GITHUB_PRIVATE_KEY_FILE cannot be read: {getattr(error, 'strerror', error)}. "
            "Give the path of the App's .pem file."
        ) from None


def _private_key(environment: Mapping[str, str]) -> str:
    inline = environment.get("GITHUB_PRIVATE_KEY", "").strip()
    path = environment.get("GITHUB_PRIVATE_KEY_FILE", "").strip()
    if inline and path:
        raise BadSettings("GITHUB_PRIVATE_KEY and GITHUB_PRIVATE_KEY_FILE are both set. Unset one.")
    if not (inline or path):
        raise BadSettings(f"GITHUB_PRIVATE_KEY or GITHUB_PRIVATE_KEY_FILE is not set. {_KEY_FIX}")
    pem = _repair_pem(inline or _read_key_file(path))
    try:
        # Its numbers are checked when it first signs. Doing so here too would slow the start.
        key = load_pem_private_key(pem.encode(), None, unsafe_skip_rsa_key_validation=True)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        name = "GITHUB_PRIVATE_KEY" if inline else "GITHUB_PRIVATE_KEY_FILE"
        raise BadSettings(f"{name} does not hold an RSA private key. {_KEY_FIX}")
    return pem


def _repair_pem(text: str) -> str:
    """Hosts' forms and env files turn a key's line ends into `\\n` or spaces, or add quotes."""
    parts = text.replace("\\r", " ").replace("\\n", " ").split("-----")
    if len(parts) != 5:
        return text
    _, begin, body, end, _ = parts
    return "\n".join([f"-----{begin}-----", *body.split(), f"-----{end}-----", ""])


def _problem(error: Mapping[str, Any]) -> str:
    cause = error["msg"].removeprefix("Value error, ")
    name = error["loc"][0]
    if error["type"] == "value_error":
        return f"{name.upper()} {cause}"
    fault = "is not set" if error["type"] == "missing" else "is not valid"
    return f"{name.upper()} {fault}. {Settings.model_fields[name].description}."


def load_settings(environment: Mapping[str, str] = os.environ) -> Settings:
    """Reads `environment` alone, so that a demo never picks up real credentials.

    Raises `BadSettings`. An empty variable counts as unset.
    """
    given: dict[str, Any] = {
        name: value
        for name in Settings.model_fields
        if (value := environment.get(name.upper(), "").strip())
    }
    host = next((host for name, host in _DISKLESS_HOSTS.items() if environment.get(name)), None)
    if host:  # Its router calls from outside the container.
        given.setdefault("host", "0.0.0.0")
    problems: list[str] = []
    try:
        given["private_key"] = _private_key(environment)
    except BadSettings as error:
        given["private_key"] = ""
        problems += error.problems
    try:
        settings = Settings(**given)
    except ValidationError as error:
        raise BadSettings(*map(_problem, error.errors()), *problems) from None
    if host and parse_url(settings.store_url).drivername == "sqlite":
        problems.append(
            f"DATABASE_URL must name a PostgreSQL database here. {host} wipes the disk at every "
            "restart, so SQLite would lose commands, queues and history."
        )
    if problems:
        raise BadSettings(*problems)
    return settings
