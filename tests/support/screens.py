"""Steps that the tests of the labelling, review, Team and Models pages share."""

from playwright.sync_api import expect


def saved(page):
    expect(page.locator('[data-part="sync"]')).to_have_text("All saved")


def press_twice(page, button, in_between):
    """Two clicks on one spot, which the browser counts as a double click, however long `in_between` waits."""
    button.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        in_between()
