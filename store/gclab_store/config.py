"""Service settings, each read from the environment as GCLAB_<NAME>."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import platformdirs
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from gccore.base import DEFAULT_LIMITS, InputError, Limits, Listed, memory_limit, refusal

GIB = 2**30
LOOPBACK = ["127.0.0.1", "localhost", "::1"]
ESCAPE = "In the password, write @ as %40, / as %2F and # as %23."


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="GCLAB_", env_ignore_empty=True)

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("gclab"))
    database_url: SecretStr | None = None  # SQLite in the data folder, if not
    broker_url: SecretStr | None = None  # likewise
    allowed_hosts: Annotated[Listed[str], NoDecode] = []  # besides loopback

    max_upload_bytes: int = Field(default=2 * GIB, gt=0)
    max_values: int = Field(default=DEFAULT_LIMITS.values, gt=0)
    max_channels: int = Field(default=DEFAULT_LIMITS.channels, gt=0)
    max_lag: int = Field(default=DEFAULT_LIMITS.lag, gt=0, le=DEFAULT_LIMITS.lag)

    parsers: int = Field(default=2, gt=0)
    parser_memory_bytes: int = Field(default=16 * GIB, gt=0)
    parser_seconds: float = Field(default=900, gt=0)

    lease_seconds: float = Field(default=15, ge=2)
    worker_memory_bytes: int | None = Field(default=None, gt=0)  # all that it can have, if not
    job_seconds: float = Field(default=86_400, gt=0, allow_inf_nan=False)
    quota_bytes: int = Field(default=100 * GIB, ge=0)
    quota_jobs: int = Field(default=1000, ge=0)

    @field_validator("database_url")
    @classmethod
    def _postgresql(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        scheme, _, rest = url.get_secret_value().partition("://")
        if scheme.partition("+")[0] not in ("postgresql", "postgres") or not _has_address(rest):
            raise ValueError(f"Write it as postgresql://USER:PASSWORD@HOST/NAME. {ESCAPE}")
        return SecretStr(f"postgresql+psycopg://{rest}")

    @field_validator("broker_url")
    @classmethod
    def _redis(cls, url: SecretStr | None) -> SecretStr | None:
        scheme, _, rest = url.get_secret_value().partition("://") if url else ("redis", "", "")
        if scheme not in ("redis", "rediss", "redis+socket") or not _has_address(rest):
            raise ValueError(f"Write it as redis://:PASSWORD@HOST:6379/0. {ESCAPE}")
        return url

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @property
    def limits(self) -> Limits:
        return Limits(self.max_values, self.max_channels, self.max_lag)

    def worker_memory(self) -> int:
        """Of a worker on this machine."""
        return self.worker_memory_bytes or memory_limit()

    @property
    def files(self) -> Path:
        return self.data_dir / "files"

    @property
    def moved_file(self) -> Path:
        """What the SQLite database is called, once its rows are in PostgreSQL."""
        return self.data_dir / "gclab.db.moved"

    @property
    def token_file(self) -> Path:
        return self.data_dir / "token"

    @property
    def url_file(self) -> Path:
        """Where `gclab serve` leaves its address for the command to find."""
        return self.data_dir / "url"


def _has_address(rest: str) -> bool:
    """If not, part of the password would be taken for the host, and end up in a log."""
    try:
        parts = urlsplit(f"//{rest}")
        _ = parts.port
    except ValueError:
        return False
    return rest.count("@") == parts.netloc.count("@") <= 1


def load_config(data_dir: Path | None = None) -> Config:
    try:
        return Config(data_dir=data_dir) if data_dir else Config()
    except ValidationError as error:
        raise InputError(f"A GCLAB_ variable is wrong. {refusal(error.errors())}") from None
