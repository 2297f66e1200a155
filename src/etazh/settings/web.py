"""The dashboard."""

from etazh.settings.section import Section


class WebSettings(Section):
    pass
