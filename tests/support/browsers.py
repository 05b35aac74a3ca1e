"""Chromium and Firefox behind one small interface. Playwright cannot drive Debian's Firefox ESR."""

import os
import shutil
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


def program(*names):
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    stop = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
    stop(f"The reports' browser tests need one of these on PATH: {', '.join(names)}.")


@contextmanager
def chromium_page():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser.new_page(offline=True)
        browser.close()


class Browser:
    """Clicks and keys are the browser's own input events, and not a script's."""

    def wait_for(self, expression, wanted):
        deadline = time.monotonic() + 30
        while (found := self.value(expression)) != wanted and time.monotonic() < deadline:
            time.sleep(0.05)
        assert found == wanted

    def click(self, selector):
        element = f"document.querySelector({selector!r})"
        self.wait_for(f"{element} !== null", True)
        self.value(f"{element}.scrollIntoView({{block: 'center'}})")
        box = self.value(f"{element}.getBoundingClientRect().toJSON()")
        self.click_at(round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2))


class Chromium(Browser):
    def __init__(self, page):
        self.open, self.back, self.click_at = page.goto, page.go_back, page.mouse.click
        self.press, self.type = page.keyboard.press, page.keyboard.type
        self.value = page.evaluate


class Firefox(Browser):
    def __init__(self, client):
        self._client = client
        self.open, self.back = client.navigate, client.go_back

    def value(self, expression):
        return self._client.execute_script(f"return {expression}")

    def click_at(self, x, y):
        mouse = self._client.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(x, y).click().perform()

    def type(self, text):
        self._client.actions.sequence("key", "keyboard").send_keys(text).perform()

    def press(self, chord):
        from marionette_driver.keys import Keys

        keys = [getattr(Keys, name.upper(), name) for name in chord.split("+")]
        sequence = self._client.actions.sequence("key", "keyboard")
        for key in keys:
            sequence.key_down(key)
        for key in reversed(keys):
            sequence.key_up(key)
        sequence.perform()


@contextmanager
def firefox(folder):
    from marionette_driver.marionette import Marionette

    path = program("firefox-esr", "firefox")
    client = Marionette(bin=path, port=0, headless=True, gecko_log=str(folder / "firefox.log"))
    try:
        client.start_session()
        yield Firefox(client)
    finally:
        client.cleanup()
