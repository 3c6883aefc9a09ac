from models_engine.code_version import source_digest


def test_the_digest_follows_the_source_but_not_its_line_ends(tmp_path):
    module = tmp_path / "measures" / "alpha.py"
    module.parent.mkdir()
    digests = []
    for source in (b"x = 1\n", b"x = 1\r\n", b"x = 2\n"):
        module.write_bytes(source)
        digests.append(source_digest(tmp_path))
    assert digests[0] == digests[1] != digests[2]
