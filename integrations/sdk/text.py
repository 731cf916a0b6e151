"""Turning markup into readable text."""

from collections.abc import Iterable


def html_to_text(html: str, *, base_url: str | None = None, drop: Iterable[str] = ()) -> str:
    """Convert HTML to Markdown, leaving out images and what the CSS selectors in `drop` match."""
    # Imported here: it is large, and many processes never need it.
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    options = ConversionOptions(
        extract_metadata=False,
        # Its clean-up drops forms and headers, in which some systems wrap a whole page or title.
        preprocessing=PreprocessingOptions(enabled=False),
        skip_images=True,
        compact_tables=True,
        base_url=base_url,
        exclude_selectors=["nav", *drop],
    )
    return (convert(html, options).content or "").strip()
