"""One package, unpacked and installed in an environment of its own."""

import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

from cyoffload._hooking import stamp

from .catalogue import Package


class Installation:
    def __init__(self, package: Package, folder: Path) -> None:
        self.package = package
        self.folder = folder
        self.source = folder / "source"
        self.python = folder / "venv" / "bin" / "python"
        self.report = folder / "report.jsonl"

    def run(self, *command: str | Path, cwd: Path | None = None, **environment: str) -> int:
        path = os.pathsep.join([str(self.python.parent), os.environ["PATH"]])
        with (self.folder / "log").open("a") as log:
            return subprocess.run(
                command,
                cwd=cwd or self.folder,
                env=os.environ | {"PATH": path} | environment,
                stdout=log,
                stderr=log,
            ).returncode

    def must_run(self, *command: str | Path, **environment: str) -> None:
        if self.run(*command, cwd=None, **environment) != 0:
            log = self.folder / "log"
            raise RuntimeError(f"a step failed; {log} ends with:\n{log.read_text()[-2000:]}")

    def install(self, sdists: Path, cflags: str, *, offload: bool) -> None:
        """Does nothing when the last build was the same, and else reuses what it can of it."""
        built, wanted = self.folder / "built", f"{stamp() if offload else 'stock'} {cflags}"
        if built.exists() and built.read_text() == wanted:
            return
        if not built.exists():
            self.set_up(sdists)
        shutil.rmtree(self.source / "build", ignore_errors=True)  # setuptools ignores new flags.
        wrap = [sys.executable, "-m", "cyoffload", "wrap"] if offload else []
        self.must_run(
            *wrap,
            *(self.python, "-m", "pip", "install", "--no-build-isolation", self.source),
            CFLAGS=f"{cflags} -g0",
            CXXFLAGS=f"{cflags} -g0",
            CYOFFLOAD_REPORT=str(self.report),
            **self.package.environment,
        )
        built.write_text(wanted)

    def set_up(self, sdists: Path) -> None:
        self.source.mkdir(parents=True, exist_ok=True)
        self.must_run("tar", "-xf", self.sdist(sdists), "-C", self.source, "--strip-components=1")
        # The new environment sees this one, so that only what is missing is installed.
        root = self.python.parents[1]
        venv.create(root, symlinks=True)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(root)}))
        (packages / "outer.pth").write_text(
            "".join(f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages())
        )
        settings = tomllib.loads((self.source / "pyproject.toml").read_text())
        needs = [*settings["build-system"]["requires"], *self.package.test_requirements.split()]
        # Some ask for any setuptools, and count on isolation to bring a recent one.
        self.must_run(self.python, "-m", "pip", "install", "setuptools>=77", *needs)

    def sdist(self, sdists: Path) -> Path:
        name, version = self.package.name, self.package.version
        path = sdists / f"{re.sub('[-_.]+', '_', name).lower()}-{version}.tar.gz"
        if not path.exists():
            # `pip download` would build the package to learn what it needs.
            download = ["unearth", "--no-binary", "--download", str(sdists), f"{name}=={version}"]
            self.must_run(sys.executable, "-m", *download)
        return path
