"""Listens for the processes that load the layer, and serves each on a thread of its own."""

from __future__ import annotations

import os
import secrets
import select
import socket
import struct
import threading
from contextlib import suppress

from softfloat.jobs.record.builds import Binaries
from softfloat.jobs.record.ledger import Ledger
from softfloat.jobs.record.link import Link
from softfloat.jobs.record.process import Process

_CREDENTIALS = struct.Struct("iII")  # process, user and group
_ADDRESS_BYTES = 108  # the layer pads the socket's name to this


class Server:
    """Serves for the length of a `with` block. Its socket has no file, and takes only this user."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._binaries = ledger, Binaries()
        self.name = f"softfloat-{secrets.token_hex(16)}"
        self.processes = 0
        self.notes: list[str] = []
        self._served: dict[socket.socket, tuple[threading.Thread, int]] = {}
        self._listener = socket.socket(socket.AF_UNIX)
        self._accepting = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self) -> Server:
        self._listener.bind(f"\0{self.name}".ljust(_ADDRESS_BYTES, "\0"))
        self._listener.listen(socket.SOMAXCONN)
        self._accepting.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._accepting.join()
        self._listener.close()
        for connection, (thread, process) in self._served.copy().items():
            with suppress(OSError, ValueError):  # its thread has just closed it
                poll = select.poll()
                poll.register(connection, select.POLLHUP)
                if not poll.poll(0):
                    self._lose(process, "outlives the command, and runs unrecorded")
                connection.shutdown(socket.SHUT_RDWR)
            thread.join()
        self._ledger.finish()

    def _lose(self, process: int, what: str) -> None:
        self.notes.append(f"Process {process} {what}.")
        self._ledger.note_gap(process, f"a process {what}")

    def _accept(self) -> None:
        with suppress(OSError):  # the block has ended
            while True:
                connection, _ = self._listener.accept()
                peer = connection.getsockopt(
                    socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size
                )
                process, user, _ = _CREDENTIALS.unpack(peer)
                if user != os.geteuid():
                    connection.close()
                    continue
                thread = threading.Thread(
                    target=self._serve, args=(connection, process), daemon=True
                )
                self._served[connection] = thread, process
                self.processes += 1
                thread.start()

    def _serve(self, connection: socket.socket, process: int) -> None:
        try:
            Process(Link(connection, process), self._ledger, self._binaries).serve()
        except EOFError:
            pass
        except Exception as error:  # The program must go on, whatever has happened here.
            self._lose(process, f"was no longer recorded after {error!r}")
        finally:
            connection.shutdown(socket.SHUT_RDWR)
            connection.close()
            del self._served[connection]
