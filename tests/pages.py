"""What a browser would make of a page."""

from html.parser import HTMLParser

MARKUP = "<script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "{{7*7}}"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.links, self.text = set(), set(), set(), ""
        self.feed(html.encode().decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)
        self.links.update(value for name, value in attributes if name == "href")

    def handle_data(self, data):
        self.text += data

    @property
    def words(self):
        return " ".join(self.text.split())

    def assert_inert(self):
        assert not self.tags & {"script", "img", "link", "iframe"}
        assert not self.attributes & {"src", "onerror"}
        assert all(link.startswith("#") for link in self.links)
