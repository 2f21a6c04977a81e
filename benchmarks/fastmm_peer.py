"""fastmm in a process of its own, since it has no build past Python 3.12. Pickles of plain lists go in and out."""

import os
import pickle
import sys
import time
from itertools import groupby

import fastmm


def serve(scratch: str) -> None:
    """Read the edges, and then answer each batch of trips with its CPU time and each trip's edges."""
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # fastmm's log must not mix with the answers
    network = fastmm.Network()
    for edge in pickle.load(requests):
        network.add_edge(*edge)
    network.finalize()
    matcher = fastmm.FastMapMatch(network, fastmm.TransitionMode.SHORTEST, 1000.0, cache_dir=scratch)
    while requests.peek(1):
        trips, setting = pickle.load(requests)
        spent_s, paths = 0.0, []
        for trajectory in map(fastmm.Trajectory.from_xy_tuples, trips):
            started_s = time.process_time()
            result = matcher.match(trajectory, *setting)
            spent_s += time.process_time() - started_s
            passed = (edge.edge_id for part in result.subtrajectories for step in part.segments for edge in step.edges)
            paths.append([edge for edge, _ in groupby(passed)])
        pickle.dump((spent_s, paths), answers)
        answers.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
