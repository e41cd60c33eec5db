"""The page, in a real browser."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.page.driving import NAMES

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            ignore_default_args=["--disable-back-forward-cache"],
        )


@pytest.fixture
def page(browser, service):
    """It fails the test on a console error that was not expected, or a request to another host."""
    page = browser.new_page()
    page.errors, page.asked = [], []
    page.on("console", lambda said: said.type == "error" and page.errors.append(said.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("request", lambda request: page.asked.append(request.url.removeprefix("blob:")))
    page.goto(service.link)
    expect(page.get_by_role("heading", name="Fits")).to_be_visible()
    yield page
    page.close()
    assert not page.errors
    assert all(url.startswith(service.url) for url in page.asked)


@pytest.fixture
def frame():
    values = np.random.default_rng(0).normal(size=(600, 4))
    values[2:, 1] += values[:-2, 0]
    return pd.DataFrame(values, columns=NAMES)
