"""The server's settings, from the environment."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import sqlalchemy
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import (
    AfterValidator,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict
from yarl import URL

from bot.store.engines import parse_url

_GITHUB = "https://github.com"
_KEY_CURE = "Generate a private key on the App's settings page, and give the whole .pem file"
_DISKLESS_HOSTS = {
    "DYNO": "Heroku",
    "GAE_ENV": "App Engine",
    "GAE_INSTANCE": "App Engine",
    "K_SERVICE": "Cloud Run",
}


class BadSettings(Exception):
    """Each problem names a setting, what is wrong with it and the cure, but never its value."""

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


class Settings(BaseSettings):
    """Each field is the variable of that name in capitals. A description is the field's cure."""

    model_config = SettingsConfigDict(frozen=True, extra="ignore", hide_input_in_errors=True)

    host: str = "127.0.0.1"
    port: int = Field(8080, ge=0, le=65535, description="Give a port number")
    database_url: SecretStr | None = None
    merge_train_data: Path = Path("data")
    github_app_id: int = Field(
        gt=0, description="Give the number after “App ID” on the App's settings page"
    )
    github_private_key: SecretStr | None = None
    github_private_key_file: Path | None = None
    github_webhook_secret: SecretStr = Field(
        description="Give the webhook secret that is set on the App's settings page"
    )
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

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Only what `load_settings` passes, so that a demo never picks up real credentials."""
        return (init_settings,)

    @field_validator("database_url")
    @classmethod
    def _check_database_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None:
            parse_url(url.get_secret_value())
        return url

    @model_validator(mode="after")
    def _check_private_key(self) -> Self:
        name = "GITHUB_PRIVATE_KEY" + ("_FILE" if self.github_private_key_file else "")
        pem = self.private_key.get_secret_value().encode(errors="replace")
        try:
            # GitHub judges the key's numbers. Checking them here would take a while.
            key = load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, RSAPrivateKey):
            raise ValueError(f"{name} does not hold an RSA private key. {_KEY_CURE}")
        return self

    @cached_property
    def private_key(self) -> SecretStr:
        """The App's key in PEM form, whichever way it was given."""
        inline, path = self.github_private_key, self.github_private_key_file
        if inline and path:
            raise ValueError(
                "GITHUB_PRIVATE_KEY and GITHUB_PRIVATE_KEY_FILE are both set. Unset one"
            )
        if inline:
            return SecretStr(_mended_pem(inline.get_secret_value()))
        if not path:
            raise ValueError(
                f"GITHUB_PRIVATE_KEY or GITHUB_PRIVATE_KEY_FILE is not set. {_KEY_CURE}"
            )
        try:
            with path.expanduser().open("rb") as file:
                content = file.read(65536)
        except OSError as error:
            raise ValueError(
                f"GITHUB_PRIVATE_KEY_FILE cannot be read: {error.strerror}. "
                "Give the path of the App's .pem file"
            ) from None
        encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        return SecretStr(_mended_pem(content.decode(encoding, errors="replace")))

    @property
    def api_url(self) -> str:
        """`GITHUB_API_URL`, or where the server at `GITHUB_URL` keeps its API."""
        if self.github_api_url:
            return self.github_api_url
        web = URL(self.github_url)
        if web.host == "github.com" or (web.host or "").endswith(".ghe.com"):
            return f"https://api.{web.host}"
        return f"{self.github_url}/api/v3"

    @property
    def data(self) -> Path:
        return self.merge_train_data.expanduser().absolute()

    @property
    def store_url(self) -> str:
        """`DATABASE_URL`, or a SQLite file in the data folder."""
        if self.database_url:
            return self.database_url.get_secret_value()
        file = self.data / "merge-train.db"
        return sqlalchemy.URL.create("sqlite", database=str(file)).render_as_string()


def _mended_pem(text: str) -> str:
    """Hosts' forms and env files turn a key's line ends into `\\n` or spaces, or add quotes."""
    parts = text.replace("\\r", " ").replace("\\n", " ").split("-----")
    if len(parts) != 5:
        return text
    _, begin, body, end, _ = parts
    return "\n".join([f"-----{begin}-----", *body.split(), f"-----{end}-----", ""])


def _problem(error: Mapping[str, Any]) -> str:
    cause = error["msg"].removeprefix("Value error, ")
    if not error["loc"]:
        return f"{cause}."
    name = error["loc"][0]
    if error["type"] == "value_error":
        return f"{name.upper()} {cause}"
    fault = "is not set" if error["type"] == "missing" else "is not valid"
    return f"{name.upper()} {fault}. {Settings.model_fields[name].description}."


def load_settings(environment: Mapping[str, str] = os.environ) -> Settings:
    """Raises `BadSettings`. An empty variable counts as unset."""
    given: dict[str, Any] = {
        name: value
        for name in Settings.model_fields
        if (value := environment.get(name.upper(), "").strip())
    }
    host = next((host for name, host in _DISKLESS_HOSTS.items() if environment.get(name)), None)
    if host:  # Its router calls from outside the container.
        given.setdefault("host", "0.0.0.0")
    try:
        settings = Settings(**given)
    except ValidationError as error:
        raise BadSettings(*map(_problem, error.errors())) from None
    if host and parse_url(settings.store_url).drivername == "sqlite":
        raise BadSettings(
            f"DATABASE_URL must name a PostgreSQL database here. {host} wipes the disk at every "
            "restart, so SQLite would lose commands, queues and history."
        )
    return settings
