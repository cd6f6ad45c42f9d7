"""Which local sockets are not a source of data."""

import re

# Channels between a post's own processes, and the services that the C library asks about users and host names.
_INTERNAL_SOCKET = re.compile(r"pymp-|listener-|/run/(nscd|systemd|dbus)/|/var/lib/sss/|/dev/log|\.X11-unix")


def is_internal_socket(address: str) -> bool:
    """Return whether connecting to the Unix socket at `address` cannot bring in data. A database's socket can."""
    return bool(_INTERNAL_SOCKET.search(address))
