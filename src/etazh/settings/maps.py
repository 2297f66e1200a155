"""Where maps are fetched from."""

from etazh.settings.section import Section


class MapSettings(Section):
    pass
