"""Which requests go round a proxy that the environment names."""

from urllib.parse import urlsplit


def trusts_environment(url: str) -> bool:
    """An HTTP client's `trust_env`. A proxy would take this machine's address for its own, and read what is sent.

    HTTPS needs the environment all the same, since that may name the certificates to trust.
    """
    try:
        address = urlsplit(url)
    except ValueError:  # The client says what is wrong with it.
        return True
    return not (address.scheme == "http" and address.hostname in ("localhost", "127.0.0.1", "::1"))
