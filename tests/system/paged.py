"""A source that goes on for as long as its server says."""

from itertools import count

from integrations.sdk import Checkpoint, DocumentSource, Record, RequiredFieldsModel


class PagedSettings(RequiredFieldsModel):
    base_url: str


class Paged(DocumentSource):
    TYPE = "paged"
    NAME = "Paged"
    CONFIGURATION_ARGS = PagedSettings

    def fetch(self):
        for number in count(self.cursor or 0):
            page = self.http.get("/page", params={"number": number}).json()
            yield from (Record(f"{number}-{n}", text=f"side{number} blå") for n in range(10))
            yield Checkpoint(number + 1)
            if page["is_last"]:
                return
