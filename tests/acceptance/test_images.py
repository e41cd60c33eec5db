"""The images, built by Buildah. No image can be pulled in CI, so a bare Debian stands for the base.

GCLAB_TEST_IMAGE=cuda builds that one, which downloads several GB. Its fit runs on the CPU.
"""

import json
import os
import shlex
import shutil
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

from tests.service import Service

ROOT = Path(__file__).parents[2]
TARGET = os.environ.get("GCLAB_TEST_IMAGE", "cpu")
CERTIFICATES = "etc/ssl/certs/ca-certificates.crt"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(1800),
    pytest.mark.skipif(
        os.geteuid() != 0 or not all(map(shutil.which, ("buildah", "debootstrap", "micromamba"))),
        reason="needs root, buildah, debootstrap and micromamba",
    ),
]


def run(*command):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True)
    assert not done.returncode, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout.strip()


def bare_python(root):
    """With the packages' sources that this machine's pip has. Gives the folders among them."""
    run("debootstrap", "--variant=minbase", "--include=ca-certificates", "bookworm", root)
    shutil.rmtree(root / "usr/local")  # Debian's own Python is too old for constraints.txt
    where = f"--prefix={root}/usr/local", "--relocate-prefix=/usr/local", "--always-copy"
    run("micromamba", "create", "--yes", *where, "--channel=conda-forge", "python=3.11", "pip")
    shutil.copy(ssl.get_default_verify_paths().cafile, root / CERTIFICATES)
    listed = (
        it.partition("=") for it in run(sys.executable, "-m", "pip", "config", "list").splitlines()
    )
    config = {key.rpartition(".")[2]: value.strip("'") for key, _, value in listed}
    # A local source may have a CPU build of torch, which pip would prefer.
    sources = ["index-url", *["extra-index-url", "find-links"] * (TARGET == "cpu")]
    config = {key: it for key, it in config.items() if key in sources} | {
        "cert": f"/{CERTIFICATES}"
    }
    lines = (f"{key} = {value}\n" for key, value in config.items())
    (root / "etc/pip.conf").write_text("[global]\n" + "".join(lines))
    local = " ".join(config.get(it, "") for it in ("find-links", "extra-index-url")).split()
    # An index's files may lie beside its folder.
    folders = (Path(it[7:]).parent if it.startswith("file://") else Path(it) for it in local)
    return [it for it in folders if it.is_absolute() and it.is_dir()]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """Its root folder, and its configuration."""
    folder = tmp_path_factory.mktemp("image")
    buildah = "buildah", "--storage-driver=vfs", f"--root={folder}/all", f"--runroot={folder}/run"
    try:
        mounts = [f"--volume={it}:{it}:ro" for it in bare_python(folder / "debian")]
        run(*buildah, "add", base := run(*buildah, "from", "scratch"), folder / "debian", "/")
        run(*buildah, "config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin", base)
        run(*buildah, "commit", "--rm", base, "base")
        how = "--isolation=chroot", "--build-arg=BASE=localhost/base", f"--target={TARGET}"
        run(*buildah, "bud", *how, *mounts, "--tag=gclab", ROOT)
        config = json.loads(run(*buildah, "inspect", "--type=image", "gclab"))["OCIv1"]["config"]
        yield Path(run(*buildah, "mount", run(*buildah, "from", "gclab"))), config
    finally:
        shutil.rmtree(folder)


def as_a_container(root, config, data, script, entry):
    """A command that runs the entry as the image's own user, with a read-only root."""
    inside = shlex.join(["env", "-i", *config["Env"], *entry])
    steps = f"""
        mount --bind {root} {root}; mount -o remount,bind,ro {root}
        mount -t proc none {root}/proc; mount --rbind /dev {root}/dev
        mount -t tmpfs none {root}/tmp; mount --bind {data} {root}/data
        exec chroot --userspec={config["User"]} {root} {inside} "$@"
    """
    script.write_text(f'#!/bin/sh\nexec unshare --mount sh -ec {shlex.quote(steps)} - "$@"\n')
    script.chmod(0o700)
    return str(script)


def test_the_service_fits_a_file_as_its_own_user_with_a_read_only_root(image, tmp_path, driven):
    root, config = image
    assert config["User"] == "gclab"
    shutil.copytree(root / "data", data := tmp_path / "data")
    os.chown(data, (root / "data").stat().st_uid, -1)
    python = as_a_container(root, config, data, tmp_path / "python", ["python"])
    has_cuda = run(python, "-c", "import pynwb, torch; print(bool(torch.version.cuda))")
    assert has_cuda == "True" or TARGET == "cpu"
    command = as_a_container(root, config, data, tmp_path / "gclab", config["Entrypoint"])
    driven.to_csv(file := tmp_path / "driven.csv", index=False)
    with Service(tmp_path, command=command) as service:
        dataset = service.client.upload(file)["id"]
        for settings in ({}, {"model": "cmlp_s", "epochs": 50}):
            job = service.client.submit(dataset, **settings)["id"]
            assert service.client.wait(job).edges[0]["source"] == "x"
        assert service.client.file(job, "network.png").startswith(b"\x89PNG")
        assert "A first fit" in service.http.get("/manual/docs/guides/eeg.md").text
    assert (data / "gclab.db").stat().st_uid == 1000
    assert "Traceback" not in service.log() and "Read-only" not in service.log()
