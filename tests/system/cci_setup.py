"""What the tests of CCI's programs share."""

from sandbox import BUILD

CCI_INFO = BUILD / "bin/cci_info"
PROGRAMS = BUILD / "libexec/yonder"


def configure(box, text):
    """Make this the configuration of every later process. Returns the file."""
    path = box.folder / "cci.ini"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    box.env["CCI_CONFIG"] = path
    return path


def opened_uri(process):
    lines = process.await_output("Opened ").out.splitlines()
    return next(line for line in lines if line.startswith("Opened ")).split()[1]
