"""Reading the player as a user sees it."""

import base64
import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

expect.set_options(timeout=20_000)


def open_player(page, url):
    page.goto("about:blank")
    page.goto(url)
    page.wait_for_selector(".player:not([aria-busy])")


def pixels(page, selector="canvas.paint", index=0):
    url = page.locator(selector).nth(index).evaluate("(canvas) => canvas.toDataURL()")
    return np.array(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))))[..., :3]


def step(page):
    return int(page.get_by_role("slider").get_attribute("aria-valuenow"))


def click_share(page, selector, x, y):
    box = page.locator(selector).bounding_box()
    page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])
