"""Remote sources and how they are asked."""

from etazh.settings.section import Section


class Sources(Section):
    pass


class RemoteSettings(Section):
    pass
