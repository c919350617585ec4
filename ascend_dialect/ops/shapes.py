"""Shape rules, which are checked now where sizes are static and at each call where they are not."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.index import Index, equal
from ascend_dialect.errors import Location

Shape = tuple[Index, ...]


@dataclass(frozen=True)
class Requirement:
    """A condition on sizes. `message` says what is wrong, with a `{}` for each of `values`."""

    condition: Index
    message: str
    values: tuple[Index, ...] = ()
    location: Location | None = None

    def describe(self, values: tuple[Index, ...] | None = None) -> str:
        text = self.message
        for value in self.values if values is None else values:
            text = text.replace("{}", str(value) if isinstance(value, int) else "?", 1)
        return text


@dataclass
class ShapeRules:
    location: Location | None = None
    deferred: list[Requirement] = field(default_factory=list[Requirement])

    def require(self, condition: Index, message: str, *values: Index) -> None:
        requirement = Requirement(condition, message, values, self.location)
        if condition == 0:
            raise VerifyException(requirement.describe())
        if condition != 1:
            self.deferred.append(requirement)

    def same(self, x: Index, y: Index, message: str) -> Index:
        """Require equal sizes, and return the better known of the two."""
        self.require(equal(x, y), message, x, y)
        return y if isinstance(y, int) else x

    def same_shape(self, x: Shape, y: Shape, x_name: str, y_name: str) -> Shape:
        if len(x) != len(y):
            raise VerifyException(f"{x_name} has rank {len(x)}, but {y_name} has rank {len(y)}")
        return tuple(
            self.same(a, b, f"axis {axis} is {{}} in {x_name}, but {{}} in {y_name}")
            for axis, (a, b) in enumerate(zip(x, y))
        )
