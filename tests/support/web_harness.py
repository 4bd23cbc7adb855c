"""What the web view's tests and benchmark share: a browser and a server."""
import base64
import contextlib
import gzip
import json
import os
import re
import shutil
import subprocess
from urllib.parse import parse_qs, urlsplit

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.firefox.service import Service as FirefoxService
from selenium.webdriver.support.wait import WebDriverWait

from support.harness import BUILD, NUMAPROF, numaprof

CHROMIUM_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                  "--disable-background-networking", "--disable-component-update", "--disable-sync",
                  "--disable-dev-shm-usage", "--no-proxy-server", "--window-size=1440,1000",
                  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
PATIENCE_S = 60


def save_page(page, *arguments):
    numaprof("report", *arguments, "--html", page, timeout=900)
    return page.as_uri()


def embedded_parts(page):
    found = re.findall(r'<script type="text/plain" id="part/([^"]+)">([^<]*)<', page.read_text())
    return {name: json.loads(gzip.decompress(base64.b64decode(text))) for name, text in found}


@contextlib.contextmanager
def serving(*arguments):
    """Runs `numaprof view`, and yields the address that it prints."""
    command = [str(word) for word in (NUMAPROF, "view", *arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert url, "numaprof view printed no address"
            yield url
        finally:
            server.terminate()
        assert server.wait(PATIENCE_S) == 0


def start_chromium():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in CHROMIUM_FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    return webdriver.Chrome(service=Service(driver), options=options)


def start_firefox():
    firefox = shutil.which("firefox-esr")
    driver = shutil.which("geckodriver", path=f"{BUILD}/geckodriver/bin:{os.environ['PATH']}")
    if not firefox or not driver:
        pytest.skip("needs firefox-esr and geckodriver on the PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = os.path.realpath(firefox)
    for flag in ("--headless", "--width=1440", "--height=1000"):
        options.add_argument(flag)
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    return webdriver.Firefox(service=FirefoxService(driver, log_path=os.devnull), options=options)


class Browser:
    """A headless browser. Whatever changes the page waits until it has been drawn again."""

    def __init__(self, start=start_chromium):
        self.driver = start()

    def script(self, code, *arguments):
        return self.driver.execute_script(code, *arguments)

    def wait(self, condition):
        return WebDriverWait(self.driver, PATIENCE_S, 0.02).until(lambda _: condition())

    def drawing(self):
        return self.script(
            "return document.querySelector('.app[aria-busy=false]')?.dataset.drawing")

    @contextlib.contextmanager
    def redrawing(self):
        before = self.drawing()
        yield
        self.wait(lambda: self.drawing() not in (None, before))

    def open(self, url):
        self.driver.get("about:blank")
        with self.redrawing():
            self.driver.get(url)

    def go(self, fragment):
        with self.redrawing():
            self.script("location.hash = arguments[0]", fragment)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def find_all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def follow(self, target):
        """Clicks an element or a selector that leads to another view."""
        with self.redrawing():
            self.centred(target).click()

    def centred(self, target):
        element = self.find(target) if isinstance(target, str) else target
        self.script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def hover(self, target):
        self.actions().move_to_element(self.centred(target)).perform()
        self.wait(lambda: self.find("#tooltip").is_displayed())

    def actions(self):
        return ActionChains(self.driver, duration=0)

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def select_range(self, begin, end):
        """Types it, as a user without a pointer does."""
        for key, seconds in (("first", begin), ("end", end)):
            self.find(f"input[data-key={key}]").send_keys(Keys.END)
            self.actions().key_down(Keys.CONTROL).send_keys("a").key_up(Keys.CONTROL).perform()
            self.press(f"{seconds:.3f}")
        with self.redrawing():
            self.press(Keys.ENTER)

    def texts(self, selector):
        return self.script("return [...document.querySelectorAll(arguments[0])]"
                           ".map(element => element.textContent)", selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def values(self, selector, key=None):
        """The exact numbers behind figures: as a list, or by their attribute data-KEY."""
        pairs = self.script("return [...document.querySelectorAll(arguments[0])]"
                            ".map(e => [e.dataset[arguments[1]], Number(e.dataset.value)])",
                            selector, key)
        return dict(pairs) if key else [value for _, value in pairs]

    def figures(self, selector):
        """The exact numbers of the figures within an element, by their names in JSON."""
        return self.values(f"{selector} [data-figure]", "figure")

    def state(self):
        """The page's name and parameters, from the address."""
        fragment = urlsplit(urlsplit(self.driver.current_url).fragment)
        parameters = {name: value for name, (value,) in parse_qs(fragment.query).items()}
        return {"page": fragment.path.strip("/"), **parameters}

    def complaints(self):
        """What the console has had since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]


@pytest.fixture(scope="module", name="chromium")
def chromium_fixture():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture(name="browser")
def browser_fixture(chromium):
    """Fails a test during which anything reached the console."""
    yield chromium
    assert chromium.complaints() == []
