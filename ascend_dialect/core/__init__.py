"""Integer expressions, element types and layouts. Nothing here knows of IR."""
