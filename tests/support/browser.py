"""Headless Chromium, and what a reader does with a page."""

import json
import os

import harness

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
    from selenium.webdriver.common.keys import Keys
except ImportError:
    webdriver = None

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1366,900"]


class Browser:
    def __init__(self, directory):
        if not webdriver:
            harness.missing("Selenium for Python")
        options = webdriver.ChromeOptions()
        options.binary_location = harness.need("chromium")
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(harness.need("chromedriver")), options=options)
        self.directory = directory

    def open(self, page, fragment=""):
        """Returns the URLs that were requested, except the page's own."""
        path = self.directory / f"{len(list(self.directory.iterdir()))}.html"
        path.write_text(page)
        self.driver.get_log("performance")
        self.driver.get(path.as_uri() + fragment)
        events = (json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance"))
        return {event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"} - {path.as_uri(), "data:,"}

    def console_errors(self):
        """The errors and policy violations that the console has logged since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        """The text of each visible match, as rendered, on one line."""
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].filter(found => found.checkVisibility())"
            ".map(found => found.innerText.trim().replace(/\\s+/g, ' '))", selector)

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def run_while_printing(self, script, paper_inches):
        """Returns what the script gives while the page is laid out for the paper."""
        self.run(f"""window.onPaper = null; window.paper = matchMedia("print");
                     paper.onchange = () => paper.matches && (onPaper = (() => {{ {script} }})());""")
        self.driver.execute_cdp_cmd("Page.printToPDF", {"paperWidth": paper_inches, "pageRanges": "1"})
        return self.run("return onPaper")

    def boxes(self, selector):
        """Where each match is in the window."""
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map(found => found.getBoundingClientRect().toJSON())", selector)

    def cut_off(self):
        """The texts of which a part lies beside the window, or beside an element that clips it."""
        return self.run("""
            const walker = document.createTreeWalker(document.querySelector("#columns"), NodeFilter.SHOW_TEXT);
            const range = document.createRange(), cut = [];
            for (let text; text = walker.nextNode();) {
                range.selectNodeContents(text);
                const box = range.getBoundingClientRect();
                for (let around = text.parentElement; around && text.data.trim() && box.width;
                     around = around.parentElement) {
                    const frame = around.getBoundingClientRect();
                    const clips = around === document.body || getComputedStyle(around).overflowX !== "visible";
                    if (clips && (box.left < frame.left - 1 || box.right > frame.right + 1))
                        cut.push(text.data);
                }
            }
            return cut;""")

    def resize(self, width):
        self.emulate("setDeviceMetricsOverride", width=width, height=844, deviceScaleFactor=1, mobile=False)

    def click(self, selector, text):
        element = next(element for element in self.all(selector) if text in element.text)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def type(self, selector, text):
        """Replaces what the field holds."""
        (field,) = self.all(selector)
        field.send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.BACKSPACE, text)

    def press(self, *keys):
        """Each is text, or the name of a key such as ENTER."""
        webdriver.ActionChains(self.driver).send_keys(*(getattr(Keys, key, key) for key in keys)).perform()

    def emulate(self, command, **parameters):
        self.driver.execute_cdp_cmd(f"Emulation.{command}", parameters)
