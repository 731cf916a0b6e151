"""Finding a person or a group by a name as it was typed."""

from unicodedata import normalize

from django.db.models import Model, QuerySet

from ..refusals import Invalid

# Far longer than any name. The time to normalize a run of accents grows with its square.
_MAX_LENGTH = 1000


def folded(name: str) -> str:
    return " ".join(normalize("NFKC", name.strip()[:_MAX_LENGTH]).casefold().split())


def alike[Row: Model](rows: QuerySet[Row], field: str, name: str) -> dict[str, int]:
    """The names that differ from this one at most in case, with their ids."""
    # Compared here, because SQLite knows the case of ASCII letters only.
    wanted = folded(name)
    return {each: pk for each, pk in rows.values_list(field, "pk") if folded(each) == wanted}


def named[Row: Model](rows: QuerySet[Row], field: str, name: str) -> Row | None:
    found = alike(rows, field, name)
    pk = next(iter(found.values())) if len(found) == 1 else found.get(name.strip())
    return rows.filter(pk=pk).first()


def require_named[Row: Model](rows: QuerySet[Row], field: str, name: str) -> Row:
    if found := named(rows, field, name):
        return found
    kind = str(rows.model._meta.model_name)
    raise Invalid.field(kind, f"There is no {kind} of that name.")
