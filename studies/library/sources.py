"""Fetching the authors' files. Each is checked against its hash, kept in the data folder, and never run."""

import logging
from pathlib import Path
from typing import Any

import httpx
from django.conf import settings

from models_engine.errors import InputError
from models_engine.progress import Progress
from models_engine.proxies import trusts_environment
from studies.library.entry import Entry

TIMEOUT_S = 30


def cache_folder() -> Path:
    return settings.ONLOOKER_HOME / "library"


def is_fetched(entry: Entry) -> bool:
    return all((cache_folder() / entry.repository / path).is_file() for path in entry.files)


def fetch(entry: Entry, progress: Progress) -> Path:
    """Return the folder of the entry's files, after fetching any that is missing or is no longer as it was."""
    # Here, so that a command that fetches nothing starts sooner.
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    top, files = cache_folder() / entry.repository, entry.files
    base_url = f"{settings.LIBRARY_URL}/{entry.repository}/"
    cache = pooch.create(top, base_url, registry=files)
    trust_env = trusts_environment(base_url)
    with httpx.Client(timeout=TIMEOUT_S, follow_redirects=True, trust_env=trust_env) as client:

        def download(url: str, output_file: str, _: Any) -> None:
            with client.stream("GET", url) as response, Path(output_file).open("wb") as file:
                for chunk in response.raise_for_status().iter_bytes():
                    file.write(chunk)
                    if file.tell() > (entry.megabytes + 1) * 1e6:
                        raise ValueError("It is larger than all of the entry's files.")

        for done, path in enumerate(files):
            progress(done, len(files))
            try:
                cache.fetch(path, downloader=download)
            except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
                raise InputError(_failure(base_url + path, error)) from error
    return top


def _failure(url: str, error: Exception) -> str:
    if isinstance(error, httpx.HTTPStatusError):
        return f"{url} could not be fetched, as the server answered {error.response.status_code}."
    if isinstance(error, httpx.RemoteProtocolError | httpx.ReadError | httpx.ReadTimeout):
        return f"The download of {url} broke off, so try again."
    if isinstance(error, ValueError):
        return f"{url} is not the file that its authors published, so it was not kept."
    return f"{url} could not be reached, so check the network, or set ONLOOKER_LIBRARY_URL to a mirror."
