"""Random numbers and text for job.py, made a column at a time."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from job_facts import (
    COUNTRY_WEIGHTS,
    FEMALE_NAMES,
    MALE_NAMES,
    MONTHS,
    PROSE_WORDS,
    SURNAMES,
    TITLE_WORDS,
    Numbers,
    Strings,
    Weights,
)


def text(values: Numbers) -> Strings:
    return pa.array(values).cast(pa.string())


def lookup(values: Sequence[str | None], positions: Numbers) -> Strings:
    return pa.array(values, pa.string()).take(positions)


def concat(*parts: Strings | str, separator: str = "") -> Strings:
    """Row by row, leaving out NULL parts."""
    return pc.binary_join_element_wise(*parts, separator, null_handling="skip")


def choose(
    condition: Numbers, yes: Strings | Numbers | str, no: Strings | Numbers | str | None = None
) -> Strings:
    return pc.if_else(pa.array(condition), yes, no)


def starting_with(known: Sequence[str], rest: Strings) -> Strings:
    """`rest` with its first values replaced."""
    return pa.concat_arrays([pa.array(known, pa.string()), rest[len(known) :]])


def phonetic(names: Strings) -> Strings:
    """Like Soundex: the initial and up to four digits that depend on the letters after it."""
    fixed = np.array(pc.utf8_slice_codeunits(names, 0, 7).to_pylist(), dtype="U7")
    digest = fixed.view(np.uint32).reshape(-1, 7).astype(np.int64) @ 31 ** np.arange(7)
    digits = sum((digest // 7**place % 6 + 1) * 10**place for place in range(4)) // 10 ** (
        digest % 11 // 8
    )
    return concat(pc.utf8_upper(pc.utf8_slice_codeunits(names, 0, 1)), text(digits))


def quantiles(scores: Numbers) -> Numbers:
    """Near 0 for the highest score and 1 for the lowest."""
    return (np.argsort(np.argsort(-scores)) + 1) / len(scores)


def firsts(keys: Numbers) -> Numbers:
    """Marks the first row of each run."""
    return np.asarray(np.diff(keys, prepend=-1) != 0)


def apportion(total: int, weights: Sequence[float]) -> list[int]:
    edges = np.round(np.cumsum(weights) / sum(weights) * total).astype(int)
    return list(np.diff(edges, prepend=0).tolist())


def id_of(values: Sequence[str] | Mapping[str, object], value: str) -> int:
    return list(values).index(value) + 1


class Dice:
    def __init__(self, seed: int):
        self.rng = np.random.default_rng(seed)
        self.stems = self._coin(400_000)
        self.names = pc.utf8_capitalize(self.stems)

    def _coin(self, count: int) -> Strings:
        """Pronounceable words, about seven letters long."""
        onsets = {
            "b": 8,
            "c": 6,
            "d": 6,
            "f": 3,
            "g": 5,
            "h": 5,
            "j": 2,
            "k": 5,
            "l": 6,
            "m": 9,
            "n": 3,
            "p": 5,
            "r": 6,
            "s": 7,
            "t": 4,
            "v": 2.5,
            "w": 3,
            "y": 0.6,
            "z": 1.2,
            "x": 0.1,
            "st": 2,
            "ch": 2,
            "br": 1,
            "tr": 1,
            "sh": 1,
            "": 8,
        }
        vowels = {
            "a": 26,
            "e": 22,
            "i": 16,
            "o": 17,
            "u": 8,
            "ie": 2,
            "ou": 2,
            "ea": 2,
            "é": 0.7,
            "ö": 0.3,
        }
        codas = {
            "": 50,
            "n": 13,
            "r": 11,
            "l": 7,
            "s": 7,
            "t": 4,
            "m": 2,
            "ck": 1,
            "ng": 1,
            "rt": 1,
        }
        first, second, third = (
            concat(*(self.pick(part, count) for part in (onsets, vowels, codas))) for _ in range(3)
        )
        return concat(first, second, choose(self.chance(0.3, count), third)).unique()

    def chance(self, share: float | Numbers, count: int) -> Numbers:
        return self.rng.random(count) < share

    def weighted(self, weights: Sequence[float] | Numbers, count: int) -> Numbers:
        edges = np.cumsum(weights)
        return np.asarray(np.searchsorted(edges, self.rng.random(count) * edges[-1], side="right"))

    def pick(self, weights: Weights, count: int) -> Strings:
        return lookup(list(weights), self.weighted(list(weights.values()), count))

    def zipf(
        self, size: int | Numbers, count: int, exponent: float, offset: float | Numbers
    ) -> Numbers:
        """Ranks below `size`, with chances as (rank + offset) ** -exponent. That is not 1."""
        power = 1 - exponent
        low, high = offset**power, (size + offset) ** power
        ranks = (low + self.rng.random(count) * (high - low)) ** (1 / power) - offset
        return np.clip(ranks.astype(np.int64), 0, size - 1)

    def owners(
        self, fame: Numbers, rows: int, share: float, exponent: float, flat: float = 3e-4
    ) -> Numbers:
        """The ascending parents of `rows` rows. Roughly the most famous `share` have any.

        The more famous have more. The Zipf curve levels off over the top `flat` of them, so the
        largest fan-out is the same at every scale.
        """
        covered = min(rows, max(1, round(len(fame) * share)))
        ranked = np.argsort(fame * self.rng.lognormal(0, 1.1, len(fame)))[:covered]
        extra = self.zipf(covered, rows - covered, exponent, max(1.0, covered * flat))
        return np.sort(np.concatenate([ranked, ranked[extra]]))

    def word(
        self,
        common: Sequence[str],
        count: int,
        exponent: float,
        offset: float,
        size: int = 200_000,
        capital: bool = True,
    ) -> Strings:
        """Zipf-distributed words: the common ones first, then coined ones."""
        coined = (self.names if capital else self.stems)[self.rng.integers(1000) :][:size]
        return starting_with(common, coined).take(self.zipf(len(coined), count, exponent, offset))

    def phrases(self, words: Strings, lengths: Numbers, separator: str = " ") -> Strings:
        offsets = pa.array(np.concatenate([[0], np.cumsum(lengths)]), pa.int32())
        return pc.binary_join(pa.ListArray.from_arrays(offsets, words), separator)

    def prose(self, count: int, mean_words: float) -> Strings:
        lengths = 1 + self.rng.gamma(2, (mean_words - 0.5) / 2, count).astype(np.int64)
        return self.phrases(
            self.word(PROSE_WORDS, lengths.sum(), 1.1, 1.5, 50_000, capital=False), lengths
        )

    def headline(self, count: int, mean_words: float) -> Strings:
        lengths = 1 + self.rng.poisson(mean_words - 1, count)
        return self.phrases(self.word(TITLE_WORDS, lengths.sum(), 1.02, 1.5), lengths)

    def full_names(self, count: int) -> Strings:
        return concat(
            self.word(MALE_NAMES + FEMALE_NAMES, count, 1.1, 8),
            self.word(SURNAMES, count, 0.8, 10),
            separator=" ",
        )

    def dates(self, years: Numbers) -> Strings:
        count = len(years)
        return concat(
            text(self.rng.integers(1, 29, count)),
            lookup(MONTHS, self.rng.integers(0, 12, count)),
            text(years),
            separator=" ",
        )

    def money(self, count: int) -> Strings:
        return concat("$", text(1 + self.rng.lognormal(5, 2, count).astype(np.int64)), ",000")

    def countries(self, count: int) -> Numbers:
        return self.weighted(COUNTRY_WEIGHTS, count)

    def digests(self, count: int) -> Strings:
        digits = pa.py_buffer(self.rng.bytes(16 * count).hex().encode())
        return (
            pa.Array.from_buffers(pa.binary(32), count, [None, digits])
            .cast(pa.binary())
            .cast(pa.string())
        )

    def numerals(self, count: int, share: float) -> Strings:
        return choose(
            self.chance(share, count),
            self.pick({"I": 50, "II": 30, "III": 12, "IV": 5, "V": 3}, count),
        )


# --------------------------------------------------------------------------------------------------
# ------------- The tables. Arrays of titles, people and companies are indexed by id - 1.
