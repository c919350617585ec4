"""Facts about the chips and CANN, as data."""
