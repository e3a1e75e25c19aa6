"""A proxy before Redis that can be cut at a chosen command, or moved to another Redis unseen."""

import contextlib
import socket
import socketserver
import threading


def read_command(stream):
    """Its words and its bytes, or None at the end."""
    raw = stream.readline()
    if not raw:
        return None
    words = []
    for _ in range(int(raw[1:])):
        header = stream.readline()
        word = stream.read(int(header[1:]) + 2)
        raw += header + word
        words.append(word[:-2])
    return words, raw


class Link(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.port, self.upstream = None, None
        self.server.sockets.append(self.request)
        with contextlib.suppress(OSError, ValueError):
            while not self.server.is_cut and (command := read_command(self.rfile)):
                self.forward(*command)
        if self.upstream:
            self.upstream.close()

    def forward(self, words, raw):
        if self.port != self.server.target.port:
            self.dial()
        is_last, reaches_redis = self.server.fate_of(words)
        if is_last:
            self.request.shutdown(socket.SHUT_RDWR)
        if reaches_redis:
            self.upstream.sendall(raw)

    def dial(self):
        self.port = self.server.target.port
        self.upstream = socket.create_connection(("127.0.0.1", self.port))
        self.upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=self.relay_replies, args=[self.upstream], daemon=True).start()

    def relay_replies(self, upstream):
        with contextlib.suppress(OSError):
            while data := upstream.recv(1 << 16):
                self.request.sendall(data)


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Link)
        self.target, self.url = target, f"redis://127.0.0.1:{self.server_address[1]}"
        self.sockets = []
        self.heal()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def cut_at(self, number, among, reaches_redis, is_for_good=True):
        """So many of the commands that `among` picks pass. The next gets no answer, and ends its connection."""
        self.plan = {"left": number, "among": among, "reaches_redis": reaches_redis, "is_for_good": is_for_good}

    def move_to(self, target):
        """Unlike a change of `target` alone, this makes the clients connect again."""
        self.target = target
        for each in self.sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def heal(self):
        self.plan, self.is_cut = None, False

    def fate_of(self, words):
        plan = self.plan
        if not plan or not plan["among"](words):
            return False, True
        plan["left"] -= 1
        if plan["left"] >= 0:
            return False, True
        self.plan, self.is_cut = None, plan["is_for_good"]
        return True, plan["reaches_redis"]

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
