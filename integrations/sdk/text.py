"""Turning markup into readable text."""

from collections.abc import Iterable


def html_to_text(html: str, *, base_url: str | None = None, drop: Iterable[str] = ()) -> str:
    """Convert HTML to Markdown, leaving out images and what the CSS selectors in `drop` match."""
    # Imported here: it is large, and many processes never need it.
    from html_to_markdown import ConversionOptions, convert

    options = ConversionOptions(
        extract_metadata=False,
        skip_images=True,
        compact_tables=True,
        base_url=base_url,
        exclude_selectors=list(drop),
    )
    return (convert(html, options).content or "").strip()
