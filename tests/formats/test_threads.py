"""Network files may be read from several threads at once."""

import subprocess
import sys

import jaxbn

# The race is over a grammar's first use, so it needs a new process.
SCRIPT = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import jaxbn

sys.setswitchinterval(1e-6)
together = threading.Barrier(8)

def arcs(_):
    together.wait()
    return len(jaxbn.load(sys.argv[1]).arcs)

print(*ThreadPoolExecutor(8).map(arcs, range(8)))
"""


def test_threads_may_share_a_grammars_first_use(tmp_path):
    path = tmp_path / "asia.bif"
    jaxbn.example_network("asia").save(path)
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT, path], text=True)
    assert printed.split() == ["8"] * 8
