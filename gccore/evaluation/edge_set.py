"""A set of named edges as one array, since millions of Python pairs take a gigabyte."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice
from math import inf

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError

Pair = tuple[str, str]


@dataclass(frozen=True, eq=False)
class EdgeSet:
    """Both fields are sorted and have no repeats, so the same edges always have the same form."""

    names: Sequence[str]
    codes: Array  # (edge,): source × len(names) + target, each by its place in `names`

    @classmethod
    def of(cls, pairs: Iterable[Pair]) -> "EdgeSet":
        return pairs if isinstance(pairs, EdgeSet) else cls.gather([pairs])

    @classmethod
    def gather(
        cls,
        batches: Iterable[Iterable[Pair]],
        most_names: float = inf,
        most_characters: float = inf,
    ) -> "EdgeSet":
        """Takes (source, target) pairs a batch at a time, and keeps none of them as objects.

        The limits are on the different names, which are kept: how many, and their total length.
        """
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        numbered, characters = [np.empty(0, np.int32)], 0
        for pairs in batches:
            before, ends = len(numbers), map(numbers.__getitem__, chain.from_iterable(pairs))
            numbered.append(np.fromiter(ends, np.int32))
            characters += sum(map(len, islice(reversed(numbers), len(numbers) - before)))
            if len(numbers) > most_names or characters > most_characters:
                raise InputError(
                    f"The truth's names are past the limit of {most_names:,} different ones, with "
                    f"{most_characters:,} characters in all. Keep the edges between the channels "
                    "that are fitted."
                )
        names = sorted(numbers)
        place = np.argsort([numbers[name] for name in names])
        codes = np.concatenate([place[at[::2]] * len(names) + place[at[1::2]] for at in numbered])
        numbered.clear()
        codes.sort()
        is_new = np.ones(len(codes), dtype=bool)
        is_new[1:] = codes[1:] != codes[:-1]
        return cls(names, codes[is_new])

    def __iter__(self) -> Iterator[Pair]:
        for code in self.codes.tolist():
            source, target = divmod(code, len(self.names))
            yield self.names[source], self.names[target]

    def among(self, nodes: Sequence[str]) -> Array:
        """(target, source) in the order of `nodes`. An edge with an end elsewhere is left out."""
        elsewhere = len(nodes)
        index = {name: at for at, name in enumerate(nodes)}
        place = np.array([index.get(name, elsewhere) for name in self.names], dtype=np.int32)
        graph = np.zeros((elsewhere + 1, elsewhere + 1), dtype=bool)
        graph[place[self.codes % len(place)], place[self.codes // len(place)]] = True
        return graph[:elsewhere, :elsewhere]
