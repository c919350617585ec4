"""The ops of the `ascend` dialect, a module for each level."""
