"""Install a spaCy pipeline into this Python: python scripts/install_parser.py [NAME]

spaCy's pipelines are not on PyPI. They come from conda-forge where a conda client is on the PATH,
and otherwise from spaCy's own downloader.
"""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.metadata import distributions
from pathlib import Path


def from_conda_forge(name: str) -> bool:
    client = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if client is None:
        return False
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "pipeline")
        channel = ["--override-channels", "--channel", "conda-forge"]
        command = [client, "create", "--yes", "--quiet", "--prefix", str(prefix), *channel, "--no-deps"]
        if subprocess.run([*command, f"spacy-model-{name}"]).returncode:
            return False
        # Clients differ in where they put a pure-Python package when there is no Python beside it.
        metadata = next(prefix.rglob(f"{name}-*.dist-info"), None)
        if metadata is None:
            return False
        for folder in (metadata.with_name(name), metadata):
            shutil.copytree(folder, Path(sysconfig.get_path("purelib"), folder.name), dirs_exist_ok=True)
    return True


def main(name: str = "en_core_web_sm") -> int:
    if any(distributions(name=name)) or from_conda_forge(name):
        return 0
    return subprocess.run([sys.executable, "-m", "spacy", "download", name]).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
