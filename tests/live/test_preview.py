"""The preview page, in headless Chromium and from other origins of the test's own."""

import http.client
import signal
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from gesturedata import Box, GestureDataError
from gesturedata.runtime.live.gestures import Recogniser, Rules
from gesturedata.runtime.live.preview import Preview
from tests.curation.conftest import chromium  # noqa: F401
from tests.live.squares import square

MARKUP = "<img src=x onerror=\"document.title='ran'\"></script>"
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
PIXEL = """([x, y]) =>
    [...document.querySelector("canvas").getContext("2d").getImageData(x, y, 1, 1).data]"""
NOSY = """async (address) => {
    const outcome = (attempt) => attempt.then(() => "loaded", () => "refused");
    const loading = (tag, src) => new Promise((onload, onerror) =>
        document.body.append(Object.assign(document.createElement(tag), { src, onload, onerror })));
    const state = address + "state/0";
    await loading("iframe", address);
    return Promise.all([
        fetch(state), fetch(state, { mode: "no-cors" }), fetch(address),
        loading("img", state), loading("script", state),
    ].map(outcome));
}"""


@pytest.fixture(scope="module")
def browser(chromium):  # noqa: F811
    with sync_playwright() as playwright:
        expect.set_options(timeout=60_000)
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


@pytest.fixture
def preview():
    """A preview in which every name is markup."""
    recogniser = Recogniser(Rules(start_score=0.5, keep_score=0.5, hold=0))
    with Preview(0, MARKUP, mirror=False) as preview:
        (start,) = recogniser.update(0, 0, (Box(MARKUP, (0.2, 0.2, 0.5, 0.5), "model", 0.9),), 1)
        preview.hear(start)
        preview.show(0, square(), recogniser.hands())
        yield preview


def test_the_page_shows_the_mirrored_picture_with_its_box_and_events(page, running, stream):
    child = running(f"http://me:secret@{stream(square('volume'))}", "--preview", "--timeout", "60")
    address = next(line for line in child.stderr if "preview is at" in line).split()[-1]
    errors, asked = [], []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address)
    expect(page.locator(".box.active")).to_have_text("1: volume 0.90")
    expect(page.locator("#held b")).to_have_text("volume")
    expect(page.locator("#log tr").last).to_contain_text("startvolume")
    assert page.evaluate(PIXEL, [120, 60])[0] > 200 > page.evaluate(PIXEL, [40, 60])[0]
    box, stage = page.evaluate(
        "['.box', 'canvas'].map((name) => document.querySelector(name).getBoundingClientRect())"
    )
    centre = (box["x"] + box["width"] / 2 - stage["x"]) / stage["width"]
    assert centre == pytest.approx(0.75, abs=0.01)
    assert not errors and all(url.startswith(address) for url in asked)
    assert "secret" not in page.content()
    child.send_signal(signal.SIGTERM)
    expect(page.locator("#status")).to_contain_text("Stopped")


def test_names_are_text(page, preview):
    page.goto(preview.address)
    for place in "h1", ".box", "#held", "#log":
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0 and page.title() == "gesturedata live"


def test_another_page_can_neither_read_nor_embed_it_even_with_the_address(page, preview, serve):
    content = f'HTTP/1.0 200 OK\r\n\r\n<!doctype html><a href="{preview.address}">Go</a>'
    host = serve(lambda request: request.wfile.write(content.encode()))
    for origin in host, host.replace("127.0.0.1", "localhost"):
        page.goto(f"http://{origin}/")
        assert page.evaluate(NOSY, preview.address) == ["refused"] * 5
        assert page.frames[1].locator("canvas").count() == 0
    page.click("a")  # Its owner may still follow a link to it.
    expect(page.locator(".box.active")).to_be_visible()


def test_requests_need_the_token_a_loopback_host_and_no_other_origin(preview):
    address = urlsplit(preview.address)
    assert preview.socket.getsockname()[0] == "127.0.0.1"

    def status(path=address.path + "state/0", **headers):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request(
            "GET", path, headers={k.replace("_", "-"): v for k, v in headers.items()}
        )
        with connection.getresponse() as response:
            assert (b"jpeg" in response.read()) == (response.status == 200)
            assert response.headers["X-Frame-Options"] == "DENY"
            return response.status

    assert status() == status(Host="localhost:9000", Origin="http://localhost:9000") == 200
    assert status("/") == status("/state/0") == status(f"{address.path[:-2]}/state/0") == 403
    assert status(Host="rebound.example") == status(Host="127.0.0.1.example:80") == 403
    assert status(Origin="http://127.0.0.1:1") == status(Origin="null") == 403
    assert status(Sec_Fetch_Site="same-site") == status(Sec_Fetch_Site="cross-site") == 403
    assert status(address.path + "other") == 404


def test_each_preview_has_its_own_token_and_a_taken_port_is_named(preview):
    with Preview(0, "", mirror=False) as other:
        assert other.token != preview.token and len(other.token) >= 32
    with pytest.raises(GestureDataError, match="cannot have port"):
        Preview(preview.server_address[1], "", mirror=False)
