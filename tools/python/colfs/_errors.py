"""The exceptions that carry the engine's messages."""

import errno


class Error(OSError):
    """A refusal or failure of the engine. `errno` has its code."""

    def __str__(self) -> str:
        return self.strerror or super().__str__()


class NotFoundError(Error, FileNotFoundError):
    """No such store, dataset, version or column, or a predicate that cannot be read."""


class ExistsError(Error, FileExistsError):
    """The dataset to create is already there."""


class InvalidError(Error, ValueError):
    """A name, type or value that cannot be stored, or an argument that makes no sense."""


class RangeError(Error, IndexError):
    """A row number outside the dataset."""


class ConflictError(Error):
    """The dataset has changed since the version that a write depends on."""


_CLASSES: dict[int, type[Error]] = {
    errno.ENOENT: NotFoundError,
    errno.EEXIST: ExistsError,
    errno.ESTALE: ConflictError,
    errno.EINVAL: InvalidError,
    errno.ENAMETOOLONG: InvalidError,
}


def engine_error(code: int, message: str) -> Error:
    return _CLASSES.get(code, Error)(code, message)


def invalid(message: str) -> Error:
    return InvalidError(errno.EINVAL, message)
