"""Every stage beside its peer, on the same input in one run: `python -m benchmarks`."""

import os

from benchmarks.comparison import Comparison, print_comparisons
from experiments.workers import ONE_THREAD


def _matching() -> list[Comparison]:
    from benchmarks import matching

    rows = matching.measure()
    ours = {row.city: row for row in rows if row.matcher == "queuecast"}
    return [
        Comparison(
            f"matching a million fixes, {peer.city}", peer.matcher, 1e6 / ours[peer.city].fixes_per_s,
            1e6 / peer.fixes_per_s, 2.0, f"wrong: {ours[peer.city].wrong_share:.1%} against {peer.wrong_share:.1%}",
        )
        for peer in rows
        if peer.matcher != "queuecast"
    ]  # fmt: skip


def _training() -> list[Comparison]:
    from benchmarks import blstm

    ours, *peers = blstm.measure()
    return [
        Comparison(
            "BLSTM training", peer.library, ours.training_s, peer.training_s, 2.0,
            f"right: {ours.accuracy:.1%} against {peer.accuracy:.1%}",
        )
        for peer in peers
    ]  # fmt: skip


if __name__ == "__main__":
    os.environ.update(ONE_THREAD)
    from benchmarks import driving, loading, scaling

    print_comparisons([*driving.measure(), *_matching(), *_training(), *loading.measure(), *scaling.measure()])
