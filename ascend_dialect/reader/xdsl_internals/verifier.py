"""Running xDSL's verifier on one op, with a short error in place of its diagnostic."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager
from typing import NoReturn

from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.errors import AscendError, CompileError


def _raise_plainly(message: str, underlying_error: Exception) -> NoReturn:
    raise underlying_error


@contextmanager
def verifying(op: Operation) -> Generator[None]:
    """Turn whatever the checks inside raise into a `CompileError` at `op`."""
    # xDSL's own method prints the whole module into the error, which can take seconds.
    vars(op)["emit_error"] = _raise_plainly
    try:
        yield
    except AscendError:
        raise
    # xDSL's verifiers raise many types of exception.
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause.__cause__, VerifyException):
            cause = cause.__cause__
        reason = str(cause).strip().split("\n\n")[0].replace("\n", " ")[:400]
        reason = reason.removeprefix("Operation does not verify: ")
        raise CompileError(f"{op.name}: {reason or 'this op is malformed'}", op) from None
    finally:
        del vars(op)["emit_error"]
