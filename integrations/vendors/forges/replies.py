"""The parts of the replies that are used. Both systems name them alike."""

from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, BeforeValidator

Text = Annotated[str, BeforeValidator(lambda text: text or "")]
# A deleted account is null.
Login = Annotated[str, BeforeValidator(lambda user: _member(user, "login"))]
Label = Annotated[str, BeforeValidator(lambda label: _member(label, "name"))]


def _member(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else value or ""


class Account(BaseModel):
    login: str


class Repository(BaseModel):
    id: int
    full_name: str
    html_url: str
    default_branch: str
    archived: bool = False
    has_issues: bool
    external_tracker: Any = None

    @property
    def keeps_issues(self) -> bool:
        return self.has_issues and not self.external_tracker


class Thread(BaseModel):
    """An issue or a pull request. They share their numbers and their routes."""

    number: int
    title: str
    body: Text = ""
    state: Literal["open", "closed"]
    html_url: str
    user: Login = ""
    labels: list[Label] | None = None
    comments: int
    created_at: AwareDatetime
    updated_at: AwareDatetime
    closed_at: AwareDatetime | None = None
    pull_request: Any = None

    @property
    def is_issue(self) -> bool:
        return self.pull_request is None


class Comment(BaseModel):
    id: int
    body: Text = ""
    html_url: str
    user: Login = ""
    created_at: AwareDatetime


class Commit(BaseModel):
    # Gitea's name for it, and GitHub's.
    id: str = ""
    sha: str = ""


class Branch(BaseModel):
    commit: Commit


class Entry(BaseModel):
    path: str
    mode: str
    type: str
    sha: str
    size: int = 0

    @property
    def is_file(self) -> bool:
        return self.type == "blob" and self.mode != "120000"  # Not a symbolic link.


class Tree(BaseModel):
    tree: list[Entry] | None
    truncated: bool
    # Only Gitea gives this, and has further pages.
    total_count: int | None = None


class Blob(BaseModel):
    content: Text = ""
    size: int
