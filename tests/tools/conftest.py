from support.commands import opt, run, tune  # noqa: F401
