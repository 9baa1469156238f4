from html.parser import HTMLParser


class Fields(HTMLParser):
    """What a browser would send for the page's first form."""

    def __init__(self, html):
        super().__init__()
        self.values, self.open, self.in_template = {}, None, False
        self.feed(html.partition("<main")[2].partition("</form>")[0])

    def handle_starttag(self, tag, attributes):
        a = dict(attributes)
        self.in_template |= tag == "template"
        if self.in_template or "disabled" in a:
            return
        if tag == "input" and (a.get("type") != "checkbox" or "checked" in a):
            self.values[a["name"]] = a.get("value", "on" if "checked" in a else "")
        elif tag in ("textarea", "select"):
            self.open = (tag, a["name"])
        elif self.open and tag == "option" and ("selected" in a or self.open[1] not in self.values):
            self.values[self.open[1]] = a["value"]

    def handle_data(self, data):
        if self.open and self.open[0] == "textarea":
            self.values[self.open[1]] = data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self.in_template &= tag != "template"
        if tag in ("textarea", "select"):
            self.open = None
