"""Go-betweens that watch, hold up or damage what a client and a server say."""

import contextlib
import socket
import threading
import uuid

import protocol
from processes import wait_until


class Listener:
    """Calls `serve` with each connection, on a thread of its own."""

    def __init__(self, serve, listening=None):
        self._socket = listening or socket.create_server(("127.0.0.1", 0))
        self._connections = []
        if not listening:
            self.address = f"127.0.0.1:{self._socket.getsockname()[1]}"
        self.spawn(self._accept, serve)

    def _accept(self, serve):
        while True:
            self.spawn(serve, self.own(self._socket.accept()[0]))

    def own(self, connection):
        self._connections.append(connection)
        return connection

    @staticmethod
    def spawn(function, *arguments):
        def until_the_connection_ends():
            with contextlib.suppress(OSError, EOFError):
                function(*arguments)

        threading.Thread(target=until_the_connection_ends, daemon=True).start()

    def hang_up(self):
        for connection in self._connections:
            shut(connection)

    def close(self):
        for each in (self._socket, *self._connections):
            shut(each)
            each.close()


def shut(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def copy(source, sink, watch=lambda data: None):
    try:
        while data := source.recv(1 << 16):
            watch(data)
            sink.sendall(data)
    finally:
        shut(sink)


class Relay(Listener):
    """Passes TCP on to a port, and keeps a copy of each direction of each connection.

    With `hold` ("up" or "down") it stops that direction in the middle of a transfer, until `resume` is set.
    """

    HOLD_AFTER = 2 << 20

    def __init__(self, port, hold=None):
        self._port, self._hold = port, hold
        self._held = None
        self.streams = []
        self.holding, self.resume = threading.Event(), threading.Event()
        super().__init__(self.join)

    def join(self, client):
        server = self.own(socket.create_connection(("127.0.0.1", self._port)))
        self.spawn(copy, client, server, self._watcher("up", server))
        self.spawn(copy, server, client, self._watcher("down", client))

    def _watcher(self, direction, sink):
        seen = bytearray()
        self.streams.append(seen)

        def watch(data):
            seen.extend(data)
            if direction == self._hold and len(seen) > self.HOLD_AFTER:
                self._held = sink
                self.holding.set()
                self.resume.wait()

        return watch

    def end_held_stream(self):
        """Tells only its receiver, which therefore reads all that was passed on before the link breaks."""
        known = len(self.streams)
        self._held.shutdown(socket.SHUT_WR)
        wait_until(lambda: len(self.streams) > known, "a new connection")
        self.resume.set()

    def saw(self, text):
        return any(text in stream for stream in self.streams)

    def close(self):
        self.resume.set()
        super().close()


class MessageRelay(Listener):
    """Stands in for a private server, whose Unix socket carries messages in the clear.

    `edit` gets the number and the body of each message from the server, and returns the bytes to send on.
    """

    def __init__(self, server_name, edit=lambda index, message: protocol.frame(message)):
        self._server_name, self._edit = server_name, edit
        self.requests, self.reports = [], []
        name = f"yonder-test-{uuid.uuid4().hex}"
        self.env = {"YONDER_PRIVATE_SERVERS": f"local\ts{name}\n"}
        listening = socket.socket(socket.AF_UNIX)
        listening.bind("\0" + name)
        listening.listen()
        super().__init__(self._join, listening)

    def _join(self, client):
        server = self.own(socket.socket(socket.AF_UNIX))
        server.connect("\0" + self._server_name)
        preamble = protocol.read_exactly(client.recv, protocol.PREAMBLE_SIZE)
        server.sendall(preamble + protocol.read_exactly(client.recv, protocol.u32_at(preamble, 16)))
        client.sendall(protocol.read_exactly(server.recv, protocol.ANSWER_SIZE + protocol.TERMS_SIZE))
        if protocol.u32_at(preamble, 8) == protocol.ROLE_MESSAGES:
            self.spawn(self._pass, client, server, self.requests, lambda _, body: protocol.frame(body))
            self.spawn(self._pass, server, client, self.reports, self._edit)
        else:
            self.spawn(copy, client, server)
            self.spawn(copy, server, client)

    @staticmethod
    def _pass(source, sink, messages, edit):
        try:
            while True:
                kind, body = protocol.read_frame(source.recv)
                if kind == protocol.MESSAGE:
                    messages.append(body)
                    sink.sendall(edit(len(messages) - 1, body))
                else:
                    sink.sendall(protocol.frame(body, kind))
        finally:
            shut(sink)
