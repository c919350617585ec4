"""A seeded mutation fuzzer over the project's own syntax, at every stage: `make fuzz`."""
