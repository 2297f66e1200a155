"""Where maps are fetched from."""

from pydantic import Field, HttpUrl

from etazh.settings.section import Section

REGIONS_URL = HttpUrl("https://download.openstreetmap.fr/extracts/russia")
DISTRICTS_URL = HttpUrl("https://download.geofabrik.de/russia")


class MapSettings(Section):
    base_url: HttpUrl = REGIONS_URL
    fallback_url: HttpUrl | None = None
    ask_above_mb: float = Field(default=1000, ge=0)
    timeout: float = Field(default=30, gt=0)  # seconds of silence before a connection counts as stalled
    attempts: int = Field(default=5, ge=1)  # in a row that bring nothing new
    pause: float = Field(default=1, ge=0)  # seconds before the second attempt; it doubles each time

    @property
    def districts_url(self) -> HttpUrl | None:
        """Whoever names a mirror is not sent to a public server unasked."""
        return self.fallback_url or (DISTRICTS_URL if self.base_url == REGIONS_URL else None)
