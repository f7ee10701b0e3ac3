"""Write the stubs of every proto: `python protos/generate.py`. With `--check`, fail if they differ."""

import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PACKAGE = Path("heeler_protos/v1")


def generate(out: Path) -> None:
    protos = sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / PACKAGE).glob("*.proto"))
    plugin = Path(sysconfig.get_path("scripts")) / "protoc-gen-mypy"
    outputs = [f"--{kind}_out={out}" for kind in ("python", "grpc_python")] + [f"--mypy_out=quiet:{out}"]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"--plugin={plugin}"]
    subprocess.run([*protoc, *outputs, *protos], cwd=ROOT, check=True)


def stubs(root: Path) -> dict[str, str]:
    return {path.name: path.read_text("utf-8") for path in (root / PACKAGE).glob("*_pb2*")}


def check() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        generate(Path(scratch))
        stale = sorted({name for name, _ in stubs(Path(scratch)).items() ^ stubs(ROOT).items()})
    if stale:
        sys.exit(f"Out of date: {', '.join(stale)}. Run: python protos/generate.py")


if __name__ == "__main__":
    check() if sys.argv[1:] == ["--check"] else generate(ROOT)
