"""The Debian packages that suites need."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

INSTALLER = Path(__file__).resolve().parents[2] / "scripts/install-dependencies"


def installed(package: str) -> bool:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
    return subprocess.run(query, capture_output=True, check=False).stdout.startswith(b"installed")


def ensure(packages: Iterable[str], install: bool) -> None:
    if install:
        subprocess.run([INSTALLER, "driver"], check=True)
    missing = sorted(package for package in set(packages) if not installed(package))
    if not missing:
        return
    if not install:
        raise SystemExit(f"parity: needs the packages {' '.join(missing)}")
    apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "--yes", "--no-install-recommends", *missing], check=True)
