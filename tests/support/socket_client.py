"""A client of numaprofd's socket that shares no code with the product, not even protobuf."""
import collections
import contextlib
import socket
import struct
import subprocess

HELLO, START, STOP, INSPECT = 1, 2, 3, 4
WELCOME, REFUSAL, STARTED, CATALOG, BATCH, FINISHED, INSPECTION = range(1, 8)
PROCESS, TREE, COMMAND, CGROUP, OWN = range(5)
PERMISSION, NOT_FOUND, UNSUPPORTED, LIMIT, PROTOCOL = 2, 3, 4, 5, 8
TASK_START, TASK_EXIT, EXEC, MAPPING, LOSS, SAVED_STACK = 4, 5, 6, 10, 17, 18


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def pack(fields):
    """Packs {field number: an int, bytes or another such dict}."""
    packed = b""
    for number, value in fields.items():
        if isinstance(value, int):
            packed += varint(number << 3) + varint(value)
        else:
            body = pack(value) if isinstance(value, dict) else value
            packed += varint(number << 3 | 2) + varint(len(body)) + body
    return packed


class Message:
    """The fields of a packed message, by number."""

    def __init__(self, data):
        self.fields = collections.defaultdict(list)
        at = 0

        def read_varint():
            nonlocal at
            number = shift = 0
            while True:
                byte = data[at]
                at += 1
                number |= (byte & 127) << shift
                shift += 7
                if byte < 128:
                    return number

        while at < len(data):
            tag, value = read_varint(), read_varint()
            if tag & 7 == 2:
                value, at = data[at:at + value], at + value
            self.fields[tag >> 3].append(value)

    def has(self, field):
        return bool(self.fields[field])

    def number(self, field):
        return self.fields[field][-1] if self.has(field) else 0

    def text(self, field):
        return self.fields[field][-1].decode(errors="replace") if self.has(field) else ""

    def parts(self, field):
        return [Message(data) for data in self.fields[field]]

    def part(self, field):
        return Message(self.fields[field][-1] if self.has(field) else b"")


class Refused(Exception):
    def __init__(self, refusal):
        super().__init__(refusal.text(2))
        self.code = refusal.number(1)


class Client:
    """One connection. While it records, it adds up what it reads."""

    def __init__(self, connection):
        self.socket = connection
        self.socket.settimeout(60)
        self.input = connection.makefile("rb")
        self.samples = 0
        self.events = []
        self.watermarks = []
        self.notes = {}
        self.catalogs = []
        self.started_ns = self.finished = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.input.close()
        self.socket.close()

    def send(self, kind, fields, fds=()):
        body = pack({kind: fields})
        socket.send_fds(self.socket, [struct.pack("<I", len(body)) + body], list(fds))

    def receive(self):
        """The next reply's kind and body. Raises EOFError at the end."""
        prefix = self.input.read(4)
        if len(prefix) < 4:
            raise EOFError
        reply = Message(self.input.read(struct.unpack("<I", prefix)[0]))
        (kind,) = reply.fields
        return kind, reply.part(kind)

    def ask(self, kind, fields, answer, fds=()):
        with contextlib.suppress(BrokenPipeError):  # a refusal may be waiting
            self.send(kind, fields, fds)
        got, body = self.receive()
        if got == REFUSAL:
            raise Refused(body)
        assert got == answer, f"a reply of kind {got}, not {answer}"
        return body

    def hello(self, oldest=1, newest=1):
        return self.ask(HELLO, {1: oldest, 2: newest}, WELCOME)

    def start(self, pid, target=PROCESS, hz=0, event=b"", heap_probes=False, cgroup=b"", sampler=1,
              ldlat=0):
        fields = {1: target, 2: pid, 3: sampler, 4: hz, 5: event, 6: ldlat, 8: int(heap_probes),
                  10: cgroup}
        self.started_ns = self.ask(START, fields, STARTED).number(1)

    def read_one(self):
        kind, body = self.receive()
        if kind == BATCH:
            self.watermarks.append(body.number(1))
            self.samples += body.part(3).number(1)
            self.events += body.parts(2)
        elif kind == CATALOG:
            self.catalogs.append(body)
            self.notes.update((note.text(1), note.text(2)) for note in body.parts(11))
        else:
            assert kind == FINISHED, f"a reply of kind {kind} within a recording"
            self.finished = body

    def read_until(self, condition):
        while not condition():
            assert not self.finished, f"the recording ended early: {self.finished.text(2)}"
            self.read_one()

    def read_to_end(self):
        self.read_until(lambda: self.finished)

    def stop(self):
        self.send(STOP, {})
        self.read_to_end()

    def events_of(self, kind):
        return [event for event in self.events if event.has(kind)]

    def pids(self):
        return {event.number(2) for event in self.events} - {0}

    def lost(self, what):
        losses = [event.part(LOSS) for event in self.events_of(LOSS)]
        return sum(loss.number(2) for loss in losses if loss.number(1) == what)


def connect(path):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(path))
    return Client(connection)


@contextlib.contextmanager
def private_daemon(program, **options):
    """A client of a new private daemon, which must exit by itself and without fault after it."""
    ours, theirs = socket.socketpair()
    with theirs:
        daemon = subprocess.Popen([program, "--client-fd", str(theirs.fileno())],
                                  pass_fds=[theirs.fileno()], start_new_session=True, **options)
    try:
        with Client(ours) as client:
            client.daemon = daemon
            yield client
        assert daemon.poll() == -9 or daemon.wait(60) == 0
    finally:
        daemon.kill()
        daemon.wait()
