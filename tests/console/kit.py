"""Acting on the page as a reviewer does."""

from playwright.sync_api import expect

API = "/console/api/"


def press(page, subject, *keys):
    """Press keys once a subject's conflict and its advice are shown, and it can be decided."""
    expect(page.locator(".case.ready .head h2")).to_contain_text(f"/ {subject} /")
    expect(page.locator(".case.ready")).not_to_contain_text("Weighing")
    for key in keys:
        page.keyboard.press(key)


def click(page, name):
    """Click the one button or link with just that name."""
    page.get_by_role("button", name=name, exact=True).or_(
        page.get_by_role("link", name=name, exact=True)
    ).click()


def show(page, view):
    page.evaluate("view => location.hash = `#/${view}`", view)


def told(page, text):
    expect(page.locator("#toast")).to_contain_text(text)


def statuses(memory):
    """Return the status of each subject's conflict."""
    return {c.key.subject: c.status for c in memory.conflicts() + memory.conflicts(status="resolved")}
