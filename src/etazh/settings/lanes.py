"""Lanes, their windows and the probe."""

from etazh.settings.section import Section


class Lane(Section):
    pass


class ProbeSettings(Section):
    pass
