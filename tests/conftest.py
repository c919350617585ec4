import gc
import os
import signal
import sys
from pathlib import Path

# Tests call the commands that are installed beside this Python, and want to see where a bug is.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ["ASCEND_TRACEBACK"] = "1"

# As in the commands. At Python's default, collections take an eighth of the suite's time.
gc.set_threshold(50_000)

# A shell starts background jobs with Ctrl-C ignored, and the tests of it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
