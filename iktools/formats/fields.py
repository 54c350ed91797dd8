"""Checked access to a file's JSON, where every complaint names its place."""

from typing import Any

from iktools.capacity import LARGEST_NUMBER
from iktools.errors import InputError


class Fields:
    """A JSON object, and its path in the file, such as `nodes[3]`. Null counts as absent."""

    __slots__ = ("data", "place")

    def __init__(self, data: Any, place: str) -> None:
        if not isinstance(data, dict):
            raise InputError(f"{place or 'the top level'}: expected an object")
        self.data: dict[str, Any] = data
        self.place = place

    def __contains__(self, key: str) -> bool:
        return self.data.get(key) is not None

    def place_of(self, key: str) -> str:
        return f"{self.place}.{key}" if self.place else key

    def error(self, key: str, cause: str) -> InputError:
        return InputError(f"{self.place_of(key)}: {cause}")

    def child(self, key: str) -> "Fields":
        """The object at `key`, or an empty one."""
        value = self.data.get(key)
        return Fields({} if value is None else value, self.place_of(key))

    def array(self, key: str) -> list[Any]:
        value = self.data.get(key)
        if value is not None and not isinstance(value, list):
            raise self.error(key, "expected a list")
        return value or []

    def children(self, key: str) -> list["Fields"]:
        place = self.place_of(key)
        return [Fields(item, f"{place}[{index}]") for index, item in enumerate(self.array(key))]

    def text(self, key: str, default: str = "") -> str:
        value = self.data.get(key)
        if value is None:
            return default
        if not isinstance(value, str):
            raise self.error(key, "expected text")
        # JSON can spell half a surrogate pair, which no output encoding accepts.
        return value if value.isascii() else value.encode(errors="replace").decode()

    def integer(self, key: str, default: int | None = None) -> int:
        """A whole number of 0 or more. It is required unless there is a `default`."""
        value = self.data.get(key)
        if type(value) is int and 0 <= value <= LARGEST_NUMBER:
            return value
        if value is None and default is not None:
            return default
        return self._whole(key, value)

    def index(self, key: str, count: int, kind: str) -> int:
        """An index into the `count` things of that `kind`."""
        value = self.data.get(key)
        if type(value) is int and 0 <= value < count:
            return value
        return self._within(key, self._whole(key, value), count, kind)

    def indices(self, key: str, count: int, kind: str) -> list[int]:
        return [self._within(key, self._whole(key, item), count, kind) for item in self.array(key)]

    def numbers(self, key: str, default: tuple[float, ...]) -> tuple[float, ...]:
        """As many finite numbers as `default` has."""
        values = self.data.get(key)
        if values is None:
            return default
        if not isinstance(values, list) or len(values) != len(default):
            raise self.error(key, f"expected {len(default)} numbers")
        if not all(type(item) in (int, float) and abs(item) <= LARGEST_NUMBER for item in values):
            raise self.error(key, f"expected finite numbers no larger than {LARGEST_NUMBER:g}")
        return tuple(values)

    def _whole(self, key: str, value: Any) -> int:
        if value is None:
            raise self.error(key, "is missing")
        if type(value) not in (int, float) or not 0 <= value <= LARGEST_NUMBER or value % 1:
            raise self.error(key, "expected a whole number of 0 or more")
        return int(value)

    def _within(self, key: str, index: int, count: int, kind: str) -> int:
        if index >= count:
            raise self.error(key, f"refers to {kind} {index}, but there are only {count}")
        return index
