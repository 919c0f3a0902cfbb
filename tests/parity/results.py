"""What a test gave on one side, and the folder that keeps it."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

# What a program computed, by name. Text must match exactly, numbers closely.
Values = dict[str, str | list[float]]


@dataclass
class Outcome:
    verdict: str  # pass, fail, skip, crash or timeout
    detail: str = ""
    values: Values = field(default_factory=dict)
    seconds: float = 0.0


class Store:
    """One side's outcomes of one suite. Appended to as they come, so that a run can resume."""

    def __init__(self, folder: Path, suite: str) -> None:
        self.path = folder / f"{suite}.jsonl"
        self.logs = folder / suite
        self.logs.mkdir(parents=True, exist_ok=True)
        self.outcomes: dict[str, Outcome] = {}
        if self.path.exists():
            for row in map(json.loads, self.path.read_text().splitlines()):
                name = row.pop("name")
                self.outcomes[name] = Outcome(**row)

    def add(self, name: str, outcome: Outcome) -> None:
        self.outcomes[name] = outcome
        with self.path.open("a") as file:
            print(json.dumps({"name": name, **asdict(outcome)}), file=file)

    def passed(self, name: str) -> bool:
        return name in self.outcomes and self.outcomes[name].verdict == "pass"

    def log(self, name: str) -> Path:
        return self.logs / (re.sub(r"[^\w.+-]", "_", name) + ".log")
