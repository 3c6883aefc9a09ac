import pytest

from models_engine.proxies import trusts_environment


@pytest.mark.parametrize("url", ["http://localhost:8080/v1", "http://127.0.0.1", "http://[::1]:8000"])
def test_plain_requests_to_this_machine_go_direct(url):
    assert not trusts_environment(url)


@pytest.mark.parametrize("url", ["https://localhost", "http://localhost.example/v1", "http://[", ""])
def test_others_follow_the_environment(url):
    assert trusts_environment(url)
