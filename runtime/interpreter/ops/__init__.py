"""What each `ascend` op does on buffers. Each is prepared once, and then called."""
