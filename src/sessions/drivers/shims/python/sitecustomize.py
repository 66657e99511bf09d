"""Loaded into a Python agent. Moves a bind on a contract port to a private one, and reports every bind.

The rules that it shares with the emulator are in ../protocol.ts.
"""

import importlib.machinery
import importlib.util
import json
import os
import socket
import sys

LOOPBACK = "127.0.0.1"


def install(report_port, key, *moved_ports):
    original_bind = socket.socket.bind

    def report(**fields):
        connection = socket.socket()
        try:
            connection.connect((LOOPBACK, int(report_port)))
            connection.sendall(json.dumps({"key": key, **fields}).encode() + b"\n")
        except OSError:
            pass  # The emulator has gone, and its watchdog is about to end this process.
        return connection

    def bind(self, address):
        is_tcp = self.family in (socket.AF_INET, socket.AF_INET6) and self.type == socket.SOCK_STREAM
        if not is_tcp or not address[1]:
            return original_bind(self, address)
        host, port = address[:2]
        if str(port) not in moved_ports:
            original_bind(self, address)
        elif self.family == socket.AF_INET:
            original_bind(self, (LOOPBACK, 0))
        else:
            # Many machines have IPv6 sockets but no ::1.
            self.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
            original_bind(self, ("::ffff:" + LOOPBACK, 0))
        bound_host, bound_port = self.getsockname()[:2]
        asked = {"host": os.fsdecode(host) or wildcard(self), "port": port}
        listen = {"asked": asked, "bound": {"host": bound_host, "port": bound_port}, "pid": os.getpid()}
        # Event loops take the descriptor away from this object, so the report lasts as long as the process.
        report(listen=listen).detach()

    socket.socket.bind = bind
    report().close()


def wildcard(sock):
    return "0.0.0.0" if sock.family == socket.AF_INET else "::"


def run_hidden_sitecustomize():
    """Python imports only the first sitecustomize on its path, which is this one."""
    here = os.path.dirname(os.path.realpath(__file__))
    elsewhere = [entry for entry in sys.path if os.path.realpath(entry) != here]
    spec = importlib.machinery.PathFinder.find_spec(__name__, elsewhere)
    if spec and spec.loader:
        sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if "AGENTCORE_EMU_SHIM" in os.environ:
    install(*os.environ["AGENTCORE_EMU_SHIM"].split())
run_hidden_sitecustomize()
