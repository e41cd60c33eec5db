"""Fonts for the letters that matplotlib's own lacks, such as those of Chinese and Japanese."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font


def fonts_for(text: str) -> list[str]:
    """The families among this machine's fonts that the text needs beside the usual one."""
    if text.isascii():
        return []
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    lacking = (it for it in text if it.isprintable() and not usual.get_char_index(ord(it)))
    return [*dict.fromkeys(filter(None, map(_family_with, lacking)))]


@cache
def _family_with(letter: str) -> str | None:
    for path, font in _installed().items():
        if font.get_char_index(ord(letter)):
            return _known(path)
    return None


@cache
def _known(path: str) -> str:
    """matplotlib lists the fonts only when it first runs, and so misses any that came later."""
    font_manager.fontManager.addfont(path)
    return str(_installed()[path].family_name)


@cache
def _installed() -> dict[str, FT2Font]:
    """Upright ones of the usual weight, with those that have no serifs first."""
    found = {}
    for path in sorted(font_manager.findSystemFonts(), key=lambda it: ("Sans" not in it, it)):
        with suppress(OSError, RuntimeError):  # a damaged file, or one of bitmaps
            if (font := FT2Font(path)).scalable and font.style_name in ("Regular", "Book"):
                found[path] = font
    return found
