"""Reading and working a report in the browser."""

import re

import numpy as np
from selenium.webdriver.support.ui import Select, WebDriverWait

# Notes on each canvas the words that it was last given, and where the car or the ring of the picked jam lies.
WATCH_CANVASES = """
const { text, mark } = Pen.prototype;
Pen.prototype.text = function (words, ...rest) {
  this.context.canvas.words = this.words ??= [];
  this.words.push(String(words));
  text.call(this, words, ...rest);
};
Pen.prototype.mark = function (at, radius, fill, options) {
  if (fill === INK || (fill === "white" && options.edge === INK && !options.corners)) this.context.canvas.subject = at;
  mark.call(this, at, radius, fill, options);
};
document.querySelectorAll(".zoom-fit").forEach((button) => button.click());
"""


def find(page, selector):
    return page.find_element("css selector", selector)


def texts(page, selector):
    return [element.text for element in page.find_elements("css selector", selector) if element.is_displayed()]


def rows(page, section, number=0):
    """One of a section's tables, by the first cell of each row. A cell is its text without the remark."""
    script = """const [title, number] = arguments;
      const section = [...document.querySelectorAll("h2")].find((one) => one.textContent === title).parentNode;
      const parts = (cell) => [...cell.childNodes].filter((node) => node.nodeName !== "SMALL");
      const text = (cell) => parts(cell).map((node) => node.textContent).join("").trim();
      return [...section.querySelectorAll("tbody")[number].rows].map((row) => [...row.cells].map(text));"""
    return {name: cells for name, *cells in page.execute_script(script, section, number)}


def wait(page, condition):
    WebDriverWait(page, 60, 0.05).until(lambda _: condition())


def visit(page, address):
    page.get("about:blank")
    page.get(address)
    wait(
        page,
        lambda: page.execute_script("return 'ready' in byId('trip-viewer').dataset && byId('jam-name').textContent"),
    )
    page.execute_script(WATCH_CANVASES)


def choose(page, **choices):
    script = """const [menu, start] = [byId(arguments[0]), arguments[1]];
      menu.value = [...menu.options].find((option) => option.text.startsWith(start)).value;
      await menu.onchange();"""
    for name, start in choices.items():
        page.execute_script(script, name, start)


def encounters(page):
    return page.execute_script("return [...byId('encounter').options].map((option) => option.text)")


def state(page):
    chosen = [Select(find(page, f"#{name}")).first_selected_option.text for name in ("predictor", "rival", "outcome")]
    return [*chosen, page.execute_script("return byId('encounter').selectedOptions[0].text"), find(page, "#clock").text]


def subject(canvas):
    return np.array(canvas.get_property("subject"))


def scale_bar_m(canvas):
    (size, unit), *_ = (words.split() for words in canvas.get_property("words") if re.fullmatch(r"\d+ k?m", words))
    return int(size) * (1000 if unit == "km" else 1)


def box(page, element):
    return page.execute_script("return arguments[0].getBoundingClientRect().toJSON()", element)


def is_on_screen(page, element):
    own = box(page, element)
    return own["height"] > 0 and own["top"] >= -1 and own["bottom"] <= page.execute_script("return innerHeight") + 1


def touch(page, canvas, start, end):
    """Move fingers in a straight line, given from the middle of the canvas."""
    own = box(page, canvas)
    middle = np.array([own["x"] + own["width"] / 2, own["y"] + own["height"] / 2])
    for step, fingers in enumerate(middle + np.linspace(start, end, 6)):
        points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(fingers.tolist())]
        page.execute_cdp_cmd(
            "Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points}
        )
    page.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
