"""The tag with which a generic template leaves a place for the domains to fill."""

from django import template
from django.template import Context, TemplateDoesNotExist
from django.utils.safestring import SafeString

from studies.catalog import domains

register = template.Library()


@register.simple_tag(takes_context=True)
def from_domains(context: Context, place: str) -> SafeString:
    """Render `admin/DOMAIN/PLACE.html` for each domain that has that template."""
    assert context.template
    rendered = []
    for domain in domains():
        try:
            part = context.template.engine.get_template(f"admin/{domain.name}/{place}.html")
        except TemplateDoesNotExist:
            continue
        rendered.append(part.render(context))
    return SafeString("".join(rendered))
