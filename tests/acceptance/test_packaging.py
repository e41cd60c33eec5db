import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.service import Service

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("form", ["wheel", "git"])
def test_an_installed_gclab_serves_and_fits_outside_the_checkout(form, tmp_path, driven):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    source = f"git+{ROOT.as_uri()}"
    if form == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
        (source,) = tmp_path.glob("*.whl")
    scripts = tmp_path / "env" / "bin"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", scripts.parent], check=True)
    install = ["install", "--no-compile", "--constraint", ROOT / "constraints.txt", source]
    subprocess.run([*pip, "--python", scripts / "python", *install], check=True)
    driven.to_csv(tmp_path / "a.csv", index=False)
    with Service(tmp_path, command=str(scripts / "gclab")) as service:
        assert "x -> y" in service.gclab("fit", "a.csv", "--model", "var", "--out", "out").stdout
        assert (tmp_path / "out" / "report.html").exists() and service.http.get("/docs").is_success
        assert service.http.get("/page/page.js").status_code == 200


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_the_lowest_versions_that_it_claims_to_work_with_do(tmp_path):
    """But for torch, whose older builds are gigabytes of CUDA."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = [*project["dependencies"], *project["optional-dependencies"]["nwb"]]
    lowest = [it.replace(">=", "==") for it in needed if not it.startswith("torch")]
    pins = (ROOT / "constraints.txt").read_text().splitlines()
    for_tests = ("torch=", "pytest=", "pytest-timeout=", "hypothesis=", "psutil=", "openpyxl=")
    scripts = tmp_path / "env" / "bin"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", scripts.parent], check=True)
    pip = [sys.executable, "-m", "pip", "--quiet", "--python", scripts / "python", "install"]
    wanted = [ROOT, *lowest, *(pin for pin in pins if pin.startswith(for_tests))]
    subprocess.run([*pip, "--no-compile", "--prefer-binary", *wanted], check=True)
    tests = ["store/test_schema.py", "client/test_command.py", "gccore/readers/test_containers.py"]
    quietly = ["-q", "-W", "ignore", "-p", "no:cacheprovider", "--basetemp", tmp_path / "runs"]
    subprocess.run(
        [scripts / "python", "-m", "pytest", *quietly, *(f"tests/{it}" for it in tests)],
        cwd=ROOT,
        check=True,
    )
