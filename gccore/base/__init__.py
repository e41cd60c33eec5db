"""What every layer uses: errors, limits, options and array types. The service uses these names."""

from gccore.base.arrays import Array
from gccore.base.errors import GclabError, InputError, listed
from gccore.base.limits import DEFAULT_LIMITS, Limits
from gccore.base.memory import memory_limit
from gccore.base.options import Listed, Options, as_list, refusal, refuse_unknown
from gccore.base.text import printable, read_json, spell_seconds
