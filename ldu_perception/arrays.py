"""Names for the kinds of array that pass between modules."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

# OpenCV's stubs lose the dtype, so it is stated here in words rather than checked.
Array = NDArray[Any]
Rgb = Array  # H×W×3 uint8


class Size(NamedTuple):
    """A picture's size in pixels, in OpenCV's order."""

    width: int
    height: int

    @classmethod
    def of(cls, picture: Array) -> "Size":
        return cls(picture.shape[1], picture.shape[0])

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"
