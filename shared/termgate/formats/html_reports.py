"""Render reports as self-contained HTML files with no scripts or external resources."""

from collections.abc import Callable, Mapping

import jinja2

from termgate.languages import language_tags


def render_report(package: str, template: str, filters: Mapping[str, Callable[..., object]], **context: object) -> str:
    """Render `template`, from the `templates` directory of `package`, with autoescaping and `filters`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "language_name": language_tags.get_display_name,
        "direction": language_tags.get_text_direction,
        "number": "{:,}".format,
        **filters,
    }
    return environment.get_template(template).render(context)
