import subprocess
import sys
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
