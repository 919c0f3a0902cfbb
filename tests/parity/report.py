"""Prints a suite's counts and its lost tests."""

from collections import Counter

from .compare import loss
from .masked import excuse
from .results import Store


def print_counts(label: str, store: Store, names: list[str]) -> None:
    outcomes = [store.outcomes[name] for name in names if name in store.outcomes]
    verdicts = Counter(outcome.verdict for outcome in outcomes).most_common()
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts) or "nothing"
    print(f"{label:18}{sum(outcome.seconds for outcome in outcomes):6.0f} s  {counts}")


def report_native(suite: str, native: Store, names: list[str]) -> bool:
    """Return whether there is a whole baseline, with something in it to lose."""
    print_counts(f"{suite} native", native, names)
    unknown = sum(name not in native.outcomes for name in names)
    passed = any(map(native.passed, names))
    if unknown:
        print(f"  {unknown} tests have no native result")
    elif not passed:
        print(f"  nothing passed natively; see {native.logs}")
    return passed and not unknown


def report_yonder(suite: str, native: Store, remote: Store, names: list[str]) -> bool:
    """Return whether Yonder kept these tests, all of which pass natively."""
    print_counts(f"{suite} yonder", remote, names)
    lost = masked = 0
    for name in names:
        test, outcome = f"{suite}/{name}", remote.outcomes[name]
        if reason := excuse(test, outcome):
            masked += 1
            print(f"  masked {test}: {reason}")
        elif reason := loss(native.outcomes[name], outcome):
            lost += 1
            print(f"  LOST {test}: {reason}\n       {remote.log(name)}")
    kept = len(names) - lost - masked
    print(f"  {kept} kept, {masked} masked, {lost} lost")
    return kept > 0 and not lost
