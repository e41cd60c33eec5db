"""Service settings, each read from the environment as GCLAB_<NAME>."""

from pathlib import Path
from typing import Annotated

import platformdirs
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from gccore.errors import InputError
from gccore.limits import DEFAULT_LIMITS, Limits
from gccore.options import Listed, explain

GIB = 2**30
LOOPBACK = ["127.0.0.1", "localhost", "::1"]


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="GCLAB_", env_ignore_empty=True)

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("gclab"))
    allowed_hosts: Annotated[Listed[str], NoDecode] = []  # besides loopback

    max_upload_bytes: int = Field(default=2 * GIB, gt=0)
    max_values: int = Field(default=DEFAULT_LIMITS.values, gt=0)
    max_channels: int = Field(default=DEFAULT_LIMITS.channels, gt=0)
    max_lag: int = Field(default=DEFAULT_LIMITS.lag, gt=0, le=DEFAULT_LIMITS.lag)

    parsers: int = Field(default=2, gt=0)
    parser_memory_bytes: int = Field(default=16 * GIB, gt=0)
    parser_seconds: float = Field(default=900, gt=0)

    lease_seconds: float = Field(default=15, ge=2)

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @property
    def limits(self) -> Limits:
        return Limits(self.max_values, self.max_channels, self.max_lag)

    @property
    def token_file(self) -> Path:
        return self.data_dir / "token"

    @property
    def url_file(self) -> Path:
        """Where `gclab serve` leaves its address for the command to find."""
        return self.data_dir / "url"


def load_config(data_dir: Path | None = None) -> Config:
    try:
        return Config(data_dir=data_dir) if data_dir else Config()
    except ValidationError as error:
        raise InputError(f"A GCLAB_ variable is wrong. {explain(error.errors())}") from None
