"""Decides which HTTP requests bypass a proxy that is set in the environment."""

from urllib.parse import urlsplit


def trusts_environment(url: str) -> bool:
    """Return an HTTP client's `trust_env` for the URL: False only for plain HTTP to this machine.

    A proxy would take `localhost` to mean itself, and could read what is sent. HTTPS still needs the
    environment, which may name the certificates to trust.
    """
    try:
        address = urlsplit(url)
    except ValueError:  # The client says what is wrong with it.
        return True
    return not (address.scheme == "http" and address.hostname in ("localhost", "127.0.0.1", "::1"))
