"""Where maps and open registers are fetched from."""

from pydantic import Field, HttpUrl

from etazh.settings.section import Section

REGIONS_URL = HttpUrl("https://download.openstreetmap.fr/extracts/russia")
DISTRICTS_URL = HttpUrl("https://download.geofabrik.de/russia")
FRT_URL = HttpUrl("https://xn--80adsazqn.xn--p1aee.xn--p1ai/opendata/export")  # витрина.фрт.рф
GISGKH_URL = HttpUrl(
    "https://storage.yandexcloud.net/tochno-st-catalog/Minstroy/"
    "data_gisgkh_157_v20260917/data_gisgkh_157_v20260917_parquet.zip"
)


class MapSettings(Section):
    base_url: HttpUrl = REGIONS_URL
    fallback_url: HttpUrl | None = None
    ask_above_mb: float = Field(default=1000, ge=0)
    timeout: float = Field(default=30, gt=0)  # seconds of silence before a connection counts as stalled
    attempts: int = Field(default=5, ge=1)  # in a row that bring nothing new
    pause: float = Field(default=1, ge=0)  # seconds before the second attempt; it doubles each time

    def server(self, chosen: HttpUrl | None, public: HttpUrl) -> HttpUrl | None:
        """Whoever names a mirror is not sent to a public server unasked."""
        return chosen or (public if self.base_url == REGIONS_URL else None)


class OpenDataSettings(Section):
    fetch: bool | None = None  # by default, whenever the maps are downloaded
    frt_url: HttpUrl | None = None
    gisgkh_url: HttpUrl | None = None
    time_limit: float = Field(default=300, gt=0)  # seconds that one server's files may take in a run
