"""From the `ascend` dialect to lower or foreign forms."""

from ascend_dialect.lowering.pipeline import lower

__all__ = ["lower"]
