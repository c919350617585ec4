"""What messages call a value."""

from xdsl.ir import SSAValue


def value_name(value: SSAValue, unnamed: str) -> str:
    """`%name`, or `unnamed` if the value only has a number, which depends on the printer."""
    return f"%{value.name_hint}" if value.name_hint else unnamed
