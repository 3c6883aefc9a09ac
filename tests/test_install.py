"""What the README says of systems and Pythons."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.start import OLDEST_PYTHON, SYSTEMS, WITHOUT_TORCH, obstacle

ROOT = Path(__file__).parents[1]
TARGETS = {
    ("Linux", "x86_64"): "x86_64-manylinux_2_28",
    ("Linux", "aarch64"): "aarch64-manylinux_2_28",
    ("Darwin", "arm64"): "aarch64-apple-darwin",
    ("Darwin", "x86_64"): "x86_64-apple-darwin",
    ("Windows", "AMD64"): "x86_64-pc-windows-msvc",
}


@pytest.mark.slow
@pytest.mark.xdist_group("resolving")
@pytest.mark.parametrize("system", SYSTEMS, ids="-".join)
def test_every_pin_has_a_wheel_on_each_system_for_its_oldest_and_newest_python(system):
    for minor in (OLDEST_PYTHON, SYSTEMS[system][0]):
        resolved = subprocess.run(
            [
                *(sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "-c", "constraints.txt"),
                *("--only-binary", ":all:", "--system-certs", "--python-version", f"3.{minor}"),
                *("--python-platform", TARGETS[system], *["--extra", "neural"] * (system != WITHOUT_TORCH)),
            ],
            cwd=ROOT,
            env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "13.0"},
            capture_output=True,
            text=True,
        )
        assert resolved.returncode == 0, resolved.stderr


@pytest.mark.parametrize(
    ("system", "release", "python", "told"),
    [
        (("Linux", "x86_64"), "2.36", (3, 11), ""),
        (("Windows", "AMD64"), "", (3, 14), ""),
        (("Darwin", "arm64"), "13.6.1", (3, 14), ""),
        (("Linux", "x86_64"), "2.36", (3, 15), "needs Python 3.11 to 3.14 here, and this is 3.15"),
        (("Darwin", "x86_64"), "14.0", (3, 9), "needs Python 3.11 to 3.13"),
        (("Darwin", "arm64"), "12.7", (3, 12), "needs macOS 13"),
        (("Linux", "x86_64"), "", (3, 12), "needs glibc 2.28"),
        (("Windows", "ARM64"), "", (3, 12), "not built for Windows on ARM64"),
    ],
)
def test_a_system_that_will_not_do_is_told_so_before_any_download(system, release, python, told):
    reason = obstacle(system, release, python)
    assert (told in reason, bool(reason)) == (True, bool(told))


def test_output_is_utf_8_under_windows_code_page(tmp_path):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "ONLOOKER_HOME": str(tmp_path)}
    # The argument is UTF-8 whatever the locale, which leaves the output's encoding as it is given above.
    command = [sys.executable, "-X", "utf8", ROOT / "manage.py", "字".encode()]
    assert "字" in subprocess.run(command, env=environment, capture_output=True).stderr.decode()
