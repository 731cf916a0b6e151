"""Reading a page as a browser would, so that tests post what the page really holds."""

import re
from html.parser import HTMLParser


class _Inputs(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values = {}
        self.in_template = False
        self.textarea = self.select = None

    def add(self, name, value):
        self.values.setdefault(name, []).append(value)

    def handle_starttag(self, tag, pairs):
        attributes = dict(pairs)
        name, value = attributes.get("name"), attributes.get("value", "")
        self.in_template |= tag == "template"
        if self.in_template:
            return
        if tag == "input" and attributes.get("type") in ("checkbox", "radio"):
            if "checked" in attributes:
                self.add(name, attributes.get("value", "on"))
        elif tag == "input" and name:
            self.add(name, re.sub("[\r\n]", "", value))
        elif tag in ("textarea", "select"):
            self.add(name, None)
            setattr(self, tag, self.values[name])
        elif tag == "option" and (self.select[-1] is None or "selected" in attributes):
            self.select[-1] = value

    def handle_data(self, text):
        if self.textarea:
            self.textarea[-1] = re.sub("\r\n?|\n", "\r\n", text.removeprefix("\n"))

    def handle_endtag(self, tag):
        self.in_template &= tag != "template"
        self.textarea = None


def untouched(html):
    """What a browser would post if nobody typed anything."""
    parser = _Inputs()
    parser.feed(html)
    return parser.values


def errors_beside(name, form_html, reply_html):
    """What a reply swaps into the place that describes the input of that name."""
    [id] = re.findall(rf'id="([^"]+)" name="{re.escape(name)}"', form_html)
    [messages] = re.findall(rf'id="{id}_error"[^>]*>(.*?)</div>', reply_html, re.DOTALL)
    return messages.strip()
