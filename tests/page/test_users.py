"""Two users in one tab of a real browser. Nothing of the first may reach the second."""

import uuid

import pytest
from playwright.sync_api import expect

from gclab import Client

pytestmark = pytest.mark.slow
DROP = """text => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "secret.csv"));
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""
TRAVEL = """step => new Promise((arrived) => {
    addEventListener("popstate", () => setTimeout(arrived), { once: true });
    history.go(step);
})"""
KEPT = "JSON.stringify([location.href, history.state, sessionStorage, document.body.innerText])"


@pytest.fixture
def page(browser):
    """Nobody is signed in, and a refused token may leave an error in its console."""
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def users(service):
    return [service.client.create_token(f"user-{uuid.uuid4().hex}") for _ in range(2)]


def at_home(page):
    expect(page.get_by_text("No fits yet")).to_be_visible()


def sign_in(page, user):
    page.get_by_label("Token").fill(user["token"])
    page.keyboard.press("Enter")


def hand_over(how, service, page, first, second):
    if how == "link":
        page.evaluate("token => { location.hash = `token=${token}` }", second["token"])
    else:
        if how == "revoke":
            service.client.revoke_token(first["id"])
            expect(page.get_by_role("alert")).to_contain_text("revoked")
        else:
            page.get_by_role("button", name="Sign out").click()
        sign_in(page, second)
    at_home(page)


def has_no_file(service, page, user):
    page.evaluate("location.hash = '#/upload'")
    page.wait_for_url(lambda url: not url.endswith("#/upload"))
    at_home(page)
    with Client(service.url, user["token"]) as client:
        return not [*client.datasets()]


@pytest.mark.parametrize("how", ["sign out", "revoke", "link"])
def test_the_next_user_finds_no_file_settings_result_or_address(service, page, users, driven, how):
    first, second = users
    page.goto(f"{service.url}/#token={first['token']}")
    at_home(page)
    page.evaluate(DROP, driven.to_csv(index=False))
    page.get_by_text("Other settings").click()
    dataset = page.url.rpartition("/")[2]
    page.locator("[name=model]").select_option("var")
    page.locator("[name=seed]").fill("31337")
    page.get_by_role("button", name="Fit", exact=True).click()
    page.get_by_role("slider", name="rate").press("End")
    job = page.url.partition("?")[0].rpartition("/")[2]
    page.get_by_role("link", name="Change the settings").click()
    expect(page.locator("[name=seed]")).to_have_value("31337")

    hand_over(how, service, page, first, second)
    secrets = (dataset, job, "secret", "seed", "fdr", first["token"])
    for step in (0, -1, -1, -1, 1):
        if step:
            page.evaluate(TRAVEL, step)
        at_home(page)
        kept = page.evaluate(KEPT)
        assert not [secret for secret in secrets if secret in kept]
    assert has_no_file(service, page, second)


@pytest.mark.parametrize("how", ["sign out", "link"])
def test_an_upload_under_way_ends_with_its_user(service, page, users, driven, tmp_path, how):
    first, second = users
    held, sent = [], []
    for name in "ab":
        driven.to_csv(tmp_path / f"{name}.csv", index=False)
    page.route("**/v1/datasets?*filename=a.csv", lambda route: held.append(route))
    page.goto(f"{service.url}/#token={first['token']}")
    page.get_by_label("Choose files").set_input_files(sorted(tmp_path.glob("*.csv")))
    with page.expect_request("**/*filename=a.csv"):
        page.get_by_role("button", name="Read them").click()
    page.on("request", lambda request: request.method != "GET" and sent.append(request.url))
    hand_over(how, service, page, first, second)
    held[0].fulfill(status=201, json={"id": "0" * 16})
    assert has_no_file(service, page, second)
    assert not sent


def test_a_file_dropped_while_signed_out_reaches_nobody(service, page, users, driven):
    page.goto(service.url)
    expect(page.get_by_label("Token")).to_be_visible()
    page.evaluate(DROP, driven.to_csv(index=False))
    sign_in(page, users[0])
    at_home(page)
    assert has_no_file(service, page, users[0])


def test_a_page_that_was_left_does_not_come_back_with_its_user(service, page, users, driven):
    first, second = users
    page.goto(f"{service.url}/#token={first['token']}")
    at_home(page)
    page.evaluate(DROP, driven.to_csv(index=False))
    expect(page.locator("h1")).to_have_text("secret.csv")
    page.goto(f"{service.url}/manual")
    page.get_by_role("link", name="gclab").first.click()
    hand_over("sign out", service, page, first, second)
    page.evaluate("void setTimeout(() => history.go(-2), 50)")  # leaving at once loses the reply
    page.wait_for_timeout(300)
    at_home(page)
    assert "datasets/" not in page.url
    assert has_no_file(service, page, second)


def test_a_link_to_a_dataset_outlasts_a_mistyped_token(service, page, users, driven):
    with Client(service.url, users[0]["token"]) as client:
        page.goto(f"{service.url}/#/datasets/{client.upload(driven)['id']}")
    sign_in(page, {"token": "slip"})
    expect(page.get_by_role("alert")).to_contain_text("not known")
    sign_in(page, users[0])
    expect(page.get_by_role("heading", name="How it was read")).to_be_visible()
