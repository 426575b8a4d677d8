"""The processes that fit models side by side."""

import signal

from joblib import parallel_config


def worker_processes() -> parallel_config:
    """Each has one BLAS thread, and leaves Ctrl-C to its parent, which stops it without a traceback."""
    return parallel_config(
        "loky", inner_max_num_threads=1, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
    )
