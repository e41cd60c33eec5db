"""What a user does on the page, and what they see there."""

from playwright.sync_api import expect

NAMES = ["=1+1", "<b>x</b>", "$a_b^$", "é&ü"]
ARROW = "=1+1 → <b>x</b>"


def settled(page):
    expect(page.locator("h2", has_text="Download")).to_be_visible()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    expect(page.locator(".problem:visible")).to_have_count(0)


def drop(page, *paths):
    """As the system does it, so that a folder arrives as a folder."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [*map(str, paths)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 100, "data": data})


def field(page, name):
    """Of the form that fits, which comes before that of the read options."""
    return page.locator(f"[name={name}]").first


def press_fit(page):
    page.get_by_role("button", name="Fit", exact=True).click()


def open_fit(page, service, data, view="", **settings):
    job = service.client.submit(service.client.upload(data)["id"], **settings)["id"]
    result = service.client.wait(job)
    page.goto(f"{service.url}/#/jobs/{job}{view}")
    settled(page)
    return job, result


def rows(table):
    """Each as a dict, by the headings."""
    return table.evaluate_all(
        """tables => tables.flatMap((table) => {
            const texts = (row) => [...row.cells].map((cell) => cell.textContent);
            const [header, ...rows] = [...table.rows].map(texts);
            return rows.map((row) => Object.fromEntries(row.map((it, at) => [header[at], it])));
        })"""
    )
