"""Finding races and undefined bytes, and putting them into words."""
