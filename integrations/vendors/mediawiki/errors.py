"""The API's error codes, as errors that say what to do next."""

from integrations.sdk import ErrorKind, IntegrationError

_GROUPS: list[tuple[str, ErrorKind, str]] = [
    (
        "readapidenied",
        "auth",
        "This wiki is private. Give the connection a bot password of an account that may read it.",
    ),
    (
        "assertuserfailed badtoken",
        "auth",
        "The wiki did not keep the login. Check that nothing on the way to it drops cookies.",
    ),
    (
        "protectedpage protectedtitle cascadeprotected protectednamespace "
        "protectednamespace-interface",
        "auth",
        "The page is protected. Choose another title, or let the account and its bot password "
        "edit protected pages.",
    ),
    (
        "permissiondenied writeapidenied noedit noedit-anon cantcreate cantcreate-anon",
        "auth",
        "The account may not do this. Check its groups, and its grants at Special:BotPasswords.",
    ),
    ("blocked autoblocked", "auth", "The account is blocked. Ask the wiki's administrators."),
    ("ratelimited concurrency-limit", "rate_limited", "Too many requests: wait, then try again."),
    ("maxlag", "rate_limited", "The wiki's database is lagging. Try again in a few minutes."),
    ("readonly", "http", "The wiki is read-only for now. Try again later."),
    ("missingtitle nosuchpageid", "not_found", "The page is gone. Search for it by name."),
    (
        "editconflict articleexists pagedeleted undofailure",
        "http",
        "Someone changed the page at the same moment, so nothing was saved. Read it again first.",
    ),
    ("invalidtitle", "invalid_arguments", "Choose another title."),
    ("contenttoobig", "invalid_arguments", "Shorten the text, or split it over several pages."),
    ("spamdetected spamblacklist", "invalid_arguments", "Take out what the spam filter matched."),
]
_ADVICE = {code: (kind, advice) for codes, kind, advice in _GROUPS for code in codes.split()}
_UNKNOWN: tuple[ErrorKind, str] = "http", "The wiki refused the request. Check it and try again."


class WikiError(IntegrationError):
    """An error that the API reported. It does so with the status 200."""

    def __init__(self, code: str, info: str) -> None:
        kind, advice = _ADVICE.get(code, _UNKNOWN)
        super().__init__(kind, f"{advice} It said: {info} ({code})")
        self.code = code
