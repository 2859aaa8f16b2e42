"""The real App in headless Chromium."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import gesturedata
from tests.curation.album import SIZE, image
from tests.curation.driving import curating

OFFLINE = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# No advertisement to dismiss, and few frames a second: without a GPU each costs a lot.
CALM = """
localStorage.setItem("fiftyone-enterprise-tooltip-seen", "true");
window.requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 150);
window.cancelAnimationFrame = clearTimeout;
"""


@pytest.fixture
def page(chromium):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1440, "height": 720})
        page.set_default_timeout(120_000)
        page.add_init_script(CALM)
        yield page
        browser.close()


def test_a_rejection_and_a_box_edit_reach_the_next_export(mongod, filled, page, tmp_path):
    gesturedata.classes(rename={"like": "<i>like</i>"})
    order = [Path(it.source).stem for it in gesturedata.list_images()]
    heic, failed, outside = image("heic"), [], []
    page.on("console", lambda it: "Error" in it.text and failed.append(it.text))
    elsewhere = re.compile(r"^https?://(?!127\.0\.0\.1:)")
    page.route(elsewhere, lambda route: (outside.append(route.request.url), route.abort()))

    with curating(filled, "--no-browser", "--port", "0") as app:
        page.goto(app.url)
        tiles = page.locator("[data-cy=looker]")
        blurry = tiles.nth(order.index("blurry"))
        for name in ("blurry", "cmyk"):
            tiles.nth(order.index(name)).locator("[data-cy=tag-status]").wait_for()
        assert "<i>like</i>" in page.locator("[data-cy=tag-classes]").all_text_contents()
        blurry.hover()
        blurry.click(position={"x": 18, "y": 18})  # Its checkbox.
        page.locator("[data-cy=action-manage-selected]").wait_for()
        page.locator('[data-cy=fo-grid-actions] span:text-is("block")').last.click()
        page.get_by_text("This acts on your selection").wait_for()
        page.get_by_role("button", name="Execute").click()
        page.locator("[data-cy=tag-status]", has_text="rejected").wait_for()

        tiles.nth(order.index("heic")).click()
        page.locator("[data-cy=annotate]").click()
        page.locator("[data-cy^=annotate-label-]").click()
        page.locator("[data-cy=root_position_x_container] input").fill("0.125")
        page.locator("[data-cy=root_label_container]").get_by_role("combobox").click()
        page.get_by_role("option", name="fist").click()
        assert failed == []
        # At once, as a user would: the App has not saved this last edit yet.
        app.close()

    assert outside == []
    gesturedata.export(tmp_path / "export")
    exported = {Path(it.path).stem: it for it in gesturedata.read_annotations(tmp_path / "export")}
    assert "blurry" not in exported and "dark" in exported
    (box,), (left, top, right, bottom) = exported["heic"].boxes, heic.boxes[0].xyxy
    assert (box.label, box.origin) == ("fist", "edited")
    assert box.xyxy == pytest.approx((0.125, top, 0.125 + right - left, bottom), abs=1 / SIZE[1])
