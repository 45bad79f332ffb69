"""R's and Stata's random draws, so that a seed gives the split and folds that it gives there."""

from collections.abc import Iterator

import numpy as np

from heldout.arrays import Flags, Floats, Ints


class RDraws:
    """R's Mersenne Twister after set.seed(), with the rejection sampling of R 3.6 and later."""

    def __init__(self, seed: int) -> None:
        scrambled = []
        for _ in range(51 + 624):
            seed = (69069 * seed + 1) % 2**32
            scrambled.append(seed)
        self.generator = np.random.MT19937()
        key = np.array(scrambled[51:], np.uint32)
        self.generator.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}
        self.halves = self._top_halves()

    def _top_halves(self) -> Iterator[int]:
        while True:
            yield from (self.generator.random_raw(4096) >> np.uint64(16)).tolist()

    def validation(self, count: int, share: float) -> Flags:
        return self.generator.random_raw(count) / 2**32 >= share

    def _shuffled(self, members: list[int]) -> list[int]:
        """As sample() shuffles."""
        taken, half = [], self.halves.__next__
        for remaining in range(len(members), 0, -1):
            bits = (remaining - 1).bit_length()
            index = remaining
            while index >= remaining:
                index = half()
                for _ in range(bits // 16):
                    index = index << 16 | half()
                index &= (1 << bits) - 1
            taken.append(members[index])
            members[index] = members[remaining - 1]
        return taken

    def folds(self, stratum: Ints, count: int) -> Ints:
        fold = np.zeros(len(stratum), np.intp)
        for members in (np.flatnonzero(stratum == own) for own in np.unique(stratum)):
            fold[self._shuffled(members.tolist())] = np.arange(len(members)) % count + 1
        return fold


class StataDraws:
    """MT19937-64 (Nishimura 2000) as Stata 14 and later seed it. NumPy has only the 32-bit one."""

    def __init__(self, seed: int) -> None:
        state = [seed]
        for i in range(1, 312):
            state.append((6364136223846793005 * (state[-1] ^ state[-1] >> 62) + i) % 2**64)
        self.state = np.array(state, np.uint64)
        self.unused = np.empty(0, np.uint64)

    def _next_block(self) -> np.ndarray:
        # Word i + 312 needs words i, i + 1 and i + 156, so half a block can be made at a time.
        for _ in range(2):
            old = self.state
            joined = old[:156] & 0xFFFFFFFF80000000 | old[1:157] & 0x7FFFFFFF
            fresh = old[156:] ^ joined >> 1 ^ (joined & 1) * 0xB5026F5AA96619E9
            self.state = np.concatenate([old[156:], fresh])
        return self.state

    def uniforms(self, count: int) -> Floats:
        blocks = -(-(count - len(self.unused)) // 312)
        words = np.concatenate([self.unused, *(self._next_block() for _ in range(blocks))])
        x, self.unused = words[:count], words[count:]
        x = x ^ x >> 29 & 0x5555555555555555
        x ^= x << 17 & 0x71D67FFFEDA60000
        x ^= x << 37 & 0xFFF7EEE000000000
        x ^= x >> 43
        return (x >> 11) / 2**53

    def validation(self, count: int, share: float) -> Flags:
        return self.uniforms(count) < 1 - share

    def folds(self, stratum: Ints, count: int) -> Ints:
        """The groups of xtile, which are not stratified."""
        n = len(stratum)
        ranks = np.argsort(np.argsort(self.uniforms(n)))
        return ranks * count // n + 1


DRAWS: dict[str, type[RDraws | StataDraws]] = {"r": RDraws, "stata": StataDraws}
