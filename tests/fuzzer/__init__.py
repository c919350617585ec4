"""A seeded fuzzer of IR at every stage, and of the Ascend C reader: `make fuzz`."""
