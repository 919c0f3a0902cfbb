"""As much of the wire format as it takes to break it."""

import struct

from records import TAGS

MAGIC = b"YNDR"
VERSION = 4
PREAMBLE_SIZE = 36
ANSWER_SIZE = 12
TERMS_SIZE = 200
ROLE_MESSAGES, ROLE_BULK, ROLE_PLAIN_BULK, ROLE_PRESENCE, ROLE_EXIT_REPORT = 1, 2, 3, 4, 5
GO_ON, OTHER_VERSION, UNKNOWN_CONNECTION = 0, 1, 2
MESSAGE, HEARTBEAT = 0, 1
HEADER_SIZE = 8
HELLO, RELEASE, MAKE_CONTEXT, REPLY, DONE, NOTICE, CALL = (
    TAGS[name] for name in ("hello", "release", "make_context", "reply", "done", "notice", "call")
)


def u32(*numbers):
    return struct.pack(f"<{len(numbers)}I", *numbers)


def u64(number):
    return struct.pack("<Q", number)


def u32_at(data, offset):
    return struct.unpack_from("<I", data, offset)[0]


def opening(flight, version=VERSION, role=ROLE_MESSAGES, connection=bytes(16)):
    return MAGIC + u32(version, role, 0, len(flight)) + connection + flight


def answer(verdict, version=VERSION):
    return MAGIC + u32(version, verdict)


def record(tag, fields=b""):
    return u32(tag, len(fields)) + fields


def frame(body, kind=MESSAGE):
    return u32(len(body), kind) + body


def read_exactly(read, size):
    data = b""
    while len(data) < size:
        if not (more := read(size - len(data))):
            raise EOFError
        data += more
    return data


def read_frame(read):
    """Return its kind and its body."""
    header = read_exactly(read, HEADER_SIZE)
    return u32_at(header, 4), read_exactly(read, u32_at(header, 0))


def field_offsets(message):
    """Where numbers may start in a message's records. A call's ticket is left out, to get the answer."""
    start = 0
    while start < len(message):
        end = start + HEADER_SIZE + u32_at(message, start + 4)
        if u32_at(message, start) != CALL:
            yield from range(start + HEADER_SIZE, min(end - 3, start + 128), 4)
        start = end


def mutate(message, random):
    """Overwrite one number, mostly with a value at the edge of a range."""
    at = random.choice(list(field_offsets(message)))
    near = (u32_at(message, at) + random.choice((-1, 1))) % 2**32
    values = [u32(0), u32(1), u32(near), u32(2**31), u32(2**32 - 1), u64(2**64 - 1), random.randbytes(4)]
    value = random.choice(values)
    return (message[:at] + value + message[at + len(value) :])[: len(message)]
