"""The cheapest ways to account for every word of a request with fragments."""

from collections import defaultdict
from collections.abc import Sequence

from command_agent.planning.builtin.fragments import Fragment, Meaning

BEAM = 300
UNPLACED_COST = 10


def cheapest_covers(fragments: Sequence[Fragment], length: int) -> list[tuple[float, tuple[Meaning, ...]]]:
    """A beam search from left to right. Covers that mean the same count once."""
    numbers: dict[tuple[Meaning, ...], int] = {}
    reached: defaultdict[int, dict[tuple[int, ...], float]] = defaultdict(dict, {0: {(): 0}})

    def best(at: int) -> list[tuple[tuple[int, ...], float]]:
        return sorted(reached[at].items(), key=lambda entry: entry[1])[:BEAM]

    for at in range(length):
        beam = best(at)
        for fragment in (fragment for fragment in fragments if fragment.start == at):
            added = (numbers.setdefault(fragment.meanings, len(numbers)),) if fragment.meanings else ()
            ahead = reached[fragment.end]
            for cover, cost in beam:
                if cost + fragment.cost < ahead.get(longer := cover + added, float("inf")):
                    ahead[longer] = cost + fragment.cost
    meanings = list(numbers)
    return [(cost, tuple(m for number in cover for m in meanings[number])) for cover, cost in best(length)]


def best_partial(fragments: Sequence[Fragment], length: int) -> list[Fragment]:
    """The fragments that leave out the fewest words."""
    best: list[tuple[float, list[Fragment]]] = [(0, [])]
    for end in range(1, length + 1):
        ways = [(best[f.start][0] + f.cost, [*best[f.start][1], f]) for f in fragments if f.end == end]
        best.append(min([(best[-1][0] + UNPLACED_COST, best[-1][1]), *ways], key=lambda way: way[0]))
    return best[-1][1]
