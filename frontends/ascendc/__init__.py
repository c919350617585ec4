"""Runs Ascend C source on the `Simulator`.

The source is compiled for this CPU against the headers in `include/`, and run as a child process.
Each call of the API sends a record to this process, which executes it as an instruction. GM is
shared between the two; on-chip memory exists only here.
"""

DEFAULT_TIME_LIMIT = 300
"""In seconds."""
SUFFIXES = (".asc", ".cpp", ".cc", ".cxx", ".cce")
"""Of the files that `ascend-run` takes for Ascend C."""
