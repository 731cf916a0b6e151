"""The integrations of the stored fixtures. They send nothing. Add to them, but change nothing."""

from pydantic import SecretStr

from integrations.sdk import (
    BaseIntegration,
    BaseOAuthIntegration,
    Checkpoint,
    Condition,
    DocumentSource,
    InfrastructureMonitor,
    MonitorSettings,
    OAuthSettings,
    Record,
    RequiredFieldsModel,
    Undoable,
    tool,
    undoes,
)

PAGES = {
    "fyr": ("Fyrtårnet på Ærø", "Lampen brænder petroleum.\n\tTo \\ linjer"),
    "маяк": ("Маяк", "Смотритель зажигает лампу 🕯"),
    "灯台": ("灯台", "港の灯台"),
    "gone": ("Withdrawn", "An obsolete almanac"),
}
# What the other systems were asked to do.
asked = []


class TokenSettings(RequiredFieldsModel):
    api_token: SecretStr


class Library(DocumentSource):
    TYPE = "library"
    NAME = "Library"
    CONFIGURATION_ARGS = TokenSettings
    withdrawn = ()

    def fetch(self):
        asked.append(("fetch", self.CONFIGURATION_ARGS.api_token.get_secret_value(), self.cursor))
        for id, (title, text) in PAGES.items():
            if id not in self.withdrawn:
                yield Record(id, title=title, text=text, data={"größe": [1.5, None]})
        yield Checkpoint({"after": "sidste-sæson"})


class Logbook(BaseIntegration):
    TYPE = "logbook"
    NAME = "Logbook"
    CONFIGURATION_ARGS = TokenSettings

    @tool(writes=True)
    def note(self, text: str):
        """Add a line."""
        asked.append(("note", self.CONFIGURATION_ARGS.api_token.get_secret_value(), text))
        return Undoable("noted", {"line": text})

    @undoes("note")
    def strike(self, token):
        asked.append(("strike", token))

    @tool(writes=False)
    def read(self):
        """Give the last line."""
        return "calm"

    @tool(writes=True)
    def burn(self):
        """Destroy it."""


class Lamp(InfrastructureMonitor):
    TYPE = "lamp"
    NAME = "Lamp"
    CONFIGURATION_ARGS = MonitorSettings

    def checks(self):
        return [("oil", lambda: [Condition("low", "tank", "Öl ist knapp", evidence={"litres": 2})])]


class OfficeSettings(OAuthSettings):
    base_url: str


class Office(BaseOAuthIntegration):
    TYPE = "office"
    NAME = "Office"
    CONFIGURATION_ARGS = OfficeSettings
    OAUTH_FIELD = "base_url"
    OAUTH_AUTHORIZE_URL = "{target}/auth"
    OAUTH_TOKEN_URL = "{target}/token"


ALL = (Library, Logbook, Lamp, Office)
