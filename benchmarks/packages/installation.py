"""One package, unpacked and installed in an environment of its own."""

import os
import shutil
import site
import subprocess
import sysconfig
import tomllib
import venv
from pathlib import Path

from cyoffload._hooking import stamp

from . import sources
from .catalogue import Package


class Installation:
    """With `over_wheel`, only the modules that hold loops are built, over the package's wheel."""

    def __init__(self, package: Package, builds: Path, *, over_wheel: bool) -> None:
        self.package = package
        self.over_wheel = over_wheel and package.has_wheel
        self.folder = folder = builds / (package.name + ("-over-wheel" if self.over_wheel else ""))
        self.source = folder / "source"
        self.python = folder / "venv" / "bin" / "python"
        self.site = Path(sysconfig.get_path("platlib", "venv", {"platbase": str(folder / "venv")}))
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

    def must_run(self, *command: str | Path, cwd: Path | None = None, **environment: str) -> None:
        if self.run(*command, cwd=cwd, **environment) != 0:
            log = self.folder / "log"
            raise RuntimeError(f"a step failed; {log} ends with:\n{log.read_text()[-2000:]}")

    def install(self, sdists: Path, cflags: str) -> None:
        """Does nothing when the last build was the same, and else reuses what it can of it."""
        built, wanted = self.folder / "built", f"{stamp()} {cflags}"
        if built.exists() and built.read_text() == wanted:
            return
        if not built.exists():
            self.set_up(sdists)
            built.touch()
        if self.over_wheel:
            root = self.source / self.package.recipe.root
            build = sources.extensions_script(
                self.package, self.site, sources.files_with_loops(root)
            )
        else:
            # setuptools ignores new flags.
            shutil.rmtree(self.source / "build", ignore_errors=True)
            root, build = self.folder, ["-m", "pip", "install", "--no-build-isolation", self.source]
        self.must_run(
            *sources.wrapped(offload=True),
            self.python,
            *build,
            cwd=root,
            CYOFFLOAD_REPORT=str(self.report),
            **sources.compiler_flags(cflags),
            **self.package.environment,
        )
        built.write_text(wanted)

    def set_up(self, sdists: Path) -> None:
        sources.unpack(self.package, sdists, self.source)
        # The new environment sees this one, so that only what is missing is installed.
        venv.create(self.folder / "venv", symlinks=True)
        (self.site / "outer.pth").write_text(
            "".join(f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages())
        )
        if self.over_wheel:
            needs = ["--only-binary", self.package.name, self.package.requirement]
        else:
            settings = tomllib.loads((self.source / "pyproject.toml").read_text())
            needs = settings["build-system"]["requires"]
        needs += self.package.test_requirements.split()
        # Some ask for any setuptools, and count on isolation to bring a recent one.
        self.must_run(self.python, "-m", "pip", "install", "--no-compile", "setuptools>=77", *needs)
