"""The sizes past which a dataset or a fit is refused."""

from dataclasses import dataclass

from gccore.base.errors import InputError

SERIES_IN_A_STUDY = 20


@dataclass(frozen=True)
class Limits:
    values: int = 500_000_000
    channels: int = 2_000
    lag: int = 200

    def check_size(self, samples: int, channels: int) -> None:
        if channels > self.channels:
            raise InputError(
                f"The data have {channels:,} channels, and the limit is {self.channels:,}. "
                "Keep fewer, or if each row is a channel, read with axes=channels,time."
            )
        if samples * channels > self.values:
            raise InputError(
                f"The data have more than {self.values:,} values, which is the limit. "
                "Downsample them, or keep a shorter stretch."
            )

    def check_study(self, values: int) -> None:
        """A study is fitted a subject at a time, so it may be larger than one series."""
        if values > (most := SERIES_IN_A_STUDY * self.values):
            raise InputError(f"The study has more than {most:,} values, which is the limit.")


DEFAULT_LIMITS = Limits()
