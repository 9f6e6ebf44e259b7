"""A linear-chain conditional random field, small enough to train while a request waits."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from command_agent.core.frozen import frozen

Matrix = NDArray[np.float32]

ROUNDS = 120
STEP = 0.1
PENALTY = 0.05
FORBIDDEN = -30.0


@frozen
class Crf:
    """`weights` score each label from a token's features, and `moves` each label after another."""

    weights: Matrix
    moves: Matrix

    def best(self, features: Matrix) -> tuple[list[int], float]:
        """The likeliest labels, and the probability that all are right. Label 0 precedes the first."""
        scores = (features @ self.weights).astype(np.float64)
        top = total = self.moves[0] + scores[0]
        pointers = []
        for row in scores[1:]:
            options = top[:, None] + self.moves
            pointers.append(options.argmax(axis=0))
            top = options.max(axis=0) + row
            total = np.logaddexp.reduce(total[:, None] + self.moves, axis=0) + row
        labels = [int(top.argmax())]
        for pointer in reversed(pointers):
            labels.insert(0, int(pointer[labels[0]]))
        return labels, float(np.exp(top.max() - np.logaddexp.reduce(total)))


def train(features: Sequence[Matrix], labels: Sequence[Sequence[int]], allowed: NDArray[np.bool_]) -> Crf:
    """Maximum likelihood by Adam, from zero, so that the same examples always give the same model."""
    flat, size = np.concatenate(features), len(allowed)
    present = np.arange(max(map(len, labels))) < np.array([len(row) for row in labels])[:, None]
    truth = np.eye(size, dtype=np.float32)[np.concatenate(labels)]
    seen_moves = np.zeros((size, size), np.float32)
    for row in labels:
        np.add.at(seen_moves, ([0, *row[:-1]], row), 1)
    barrier = np.where(allowed, 0, FORBIDDEN).astype(np.float32)
    # The weights stay a mix of the tokens' own features, so each round needs only the tokens' likenesses.
    values, vectors = np.linalg.eigh(flat @ flat.T)
    values, vectors = values[values > 1e-3], vectors[:, values > 1e-3]
    reduced = vectors * np.sqrt(values)
    both = np.zeros((len(values) + size, size), np.float32)
    mean, spread = np.zeros_like(both), np.zeros_like(both)
    for number in range(1, ROUNDS + 1):
        expected, expected_moves = _expectations(reduced @ both[:-size], both[-size:] + barrier, present)
        gradient = (
            np.concatenate([reduced.T @ (expected - truth), expected_moves - seen_moves]) + PENALTY * both
        )
        mean, spread = 0.8 * mean + 0.2 * gradient, 0.95 * spread + 0.05 * gradient**2
        both -= STEP * (mean / (1 - 0.8**number)) / (np.sqrt(spread / (1 - 0.95**number)) + 1e-6)
    return Crf(flat.T @ (vectors / np.sqrt(values) @ both[:-size]), both[-size:] + barrier)


def _expectations(scores: Matrix, moves: Matrix, present: NDArray[np.bool_]) -> tuple[Matrix, Matrix]:
    """Forward-backward over all examples: each token's label probabilities, and the expected moves."""
    emit = np.ones((*present.shape, len(moves)))
    emit[present] = np.exp(scores - scores.max(axis=1, keepdims=True), dtype=np.float64)
    step = np.exp(moves, dtype=np.float64)
    forward, backward = np.zeros_like(emit), np.ones_like(emit)
    before = np.zeros_like(emit)
    before[:, 0, 0] = 1
    scale = np.ones((*present.shape, 1))
    for place in range(present.shape[1]):
        if place:
            before[:, place] = forward[:, place - 1]
        raw = before[:, place] @ step * emit[:, place]
        scale[:, place] = raw.sum(axis=1, keepdims=True)
        forward[:, place] = raw / scale[:, place]
    for place in reversed(range(1, present.shape[1])):
        passed = (emit[:, place] * backward[:, place] / scale[:, place]) @ step.T
        backward[:, place - 1] = np.where(present[:, place, None], passed, 1)
    arriving = (emit * backward / scale)[present]
    return (forward * backward)[present].astype(np.float32), (before[present].T @ arriving * step).astype(
        np.float32
    )
