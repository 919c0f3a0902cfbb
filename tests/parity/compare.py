"""Decides whether Yonder lost a test that passes natively."""

from .results import Outcome

# Of an array's largest element. One driver runs both sides, so only the order of atomic
# additions may differ.
TOLERANCE = 1e-4


def close(native: list[float], remote: list[float]) -> bool:
    if len(native) != len(remote):
        return False
    limit = TOLERANCE * max((abs(value) for value in native), default=0.0)
    return all(abs(a - b) <= limit for a, b in zip(native, remote, strict=True))


def same(native: str | list[float], remote: str | list[float] | None) -> bool:
    if isinstance(native, list) and isinstance(remote, list):
        return close(native, remote)
    return native == remote


def loss(native: Outcome, remote: Outcome) -> str | None:
    """Say how the remote outcome falls short of a native pass, if it does."""
    if remote.verdict != "pass":
        return f"{remote.verdict}: {remote.detail}" if remote.detail else remote.verdict
    differences = [
        f"{key} is {remote.values.get(key)!s:.60}, natively {value!s:.60}"
        for key, value in native.values.items()
        if not same(value, remote.values.get(key))
    ]
    return "; ".join(differences) or None
