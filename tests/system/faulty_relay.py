"""A relay that does to connections what bad networks do."""

import contextlib
import socket
import struct
import threading

import protocol
from relay import Listener, shut


def reset_on_close(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


class Wire:
    """One relayed connection. `fate` says what happens to the next bytes."""

    def __init__(self, client, server, first_bytes):
        self.ends, self.first_bytes = (client, server), first_bytes
        self.is_bulk = first_bytes[8] != protocol.ROLE_MESSAGES
        self.is_between_nodes = protocol.u32_at(first_bytes, 12) != 0
        self.is_plain = first_bytes[8] == protocol.ROLE_PLAIN_BULK
        self.fate = None

    def close(self):
        for end in self.ends:
            shut(end)

    def reset(self):
        self.fate = "reset"
        for end in self.ends:
            with contextlib.suppress(OSError):
                reset_on_close(end)
                end.shutdown(socket.SHUT_RD)

    def forget(self):
        """As a firewall does: all that follows vanishes, and neither end is told."""
        self.fate = "forgotten"

    def cut_in_flight(self):
        self.fate = "cut"

    def damage(self):
        """Plain data has no protection against that."""
        self.fate = "cut" if self.is_plain else "damaged"


class FaultyRelay(Listener):
    def __init__(self, port):
        self._port = port
        self._wires = []
        self.up = threading.Event()
        self.up.set()
        self.refusing = False
        self.on_new_wire = lambda wire: None
        super().__init__(self._join)

    def wires(self, **properties):
        """Those that work, and have these properties."""
        wanted = {"fate": None, **properties}.items()
        return [wire for wire in list(self._wires) if all(getattr(wire, name) == it for name, it in wanted)]

    def _join(self, client):
        with client:
            if self.refusing:
                return
            preamble = protocol.read_exactly(client.recv, protocol.PREAMBLE_SIZE)
            first = preamble + protocol.read_exactly(client.recv, protocol.u32_at(preamble, 16))
            with socket.create_connection(("127.0.0.1", self._port)) as server:
                self._carry(Wire(client, server, first))

    def _carry(self, wire):
        for end in wire.ends:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.on_new_wire(wire)
        self._wires.append(wire)
        wire.ends[1].sendall(wire.first_bytes)
        back = threading.Thread(target=self._pass, args=(wire, *reversed(wire.ends)), daemon=True)
        back.start()
        self._pass(wire, *wire.ends)
        back.join()
        self._wires.remove(wire)

    def _pass(self, wire, source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 18)) and self.up.wait() and wire.fate != "reset":
                if wire.fate == "cut":
                    sink.sendall(data[: len(data) // 2])
                    wire.reset()
                elif wire.fate == "damaged":
                    wire.fate = None
                    sink.sendall(data[:-1] + bytes([data[-1] ^ 1]))
                elif wire.fate != "forgotten":
                    sink.sendall(data)
        if wire.fate not in ("forgotten", "reset"):
            shut(sink)

    def close(self):
        self.up.set()
        for wire in list(self._wires):
            wire.close()
        super().close()
