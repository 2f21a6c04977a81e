"""Every stage beside its peer, on the same input in one run: `python -m benchmarks`."""

import os

from benchmarks.comparison import print_comparisons
from experiments.workers.pool import ONE_THREAD

if __name__ == "__main__":
    os.environ.update(ONE_THREAD)
    from benchmarks import blstm, driving, loading, matching, scaling

    print_comparisons([row for stage in (driving, matching, blstm, loading, scaling) for row in stage.measure()])
