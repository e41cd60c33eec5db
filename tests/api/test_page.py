import shutil

import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_demos_link_opens_the_page_signed_in(service, driven):
    service.client.fit(driven.rename(columns={"x": "<b>x</b>"}), model="var", epochs=20)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(service.link)
        expect(page.locator("#result tbody td").first).to_have_text("<b>x</b>")
        expect(page.locator("#result tbody td").nth(1)).to_have_text("y")
        assert service.token not in page.url
