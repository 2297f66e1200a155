"""How hard a source may be asked: the user's settings, under the public servers' published policies."""

from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

from etazh.errors import BadInput
from etazh.settings.remote import Budget, Period, SourceSettings

N = TypeVar("N", int, float)


def least(*values: N | None) -> N | None:
    """The strictest of some limits, where None is no limit."""
    return min((value for value in values if value is not None), default=None)


@dataclass(frozen=True)
class Limits:
    rate: float | None = None  # requests a second
    connections: int | None = None
    budgets: dict[Period, int] = field(default_factory=dict)
    bytes_a_day: int | None = None

    def within(self, other: "Limits") -> Self:
        """The stricter of each limit."""
        budgets = {period: min(most, self.budgets.get(period, most)) for period, most in other.budgets.items()}
        return replace(
            self,
            rate=least(self.rate, other.rate),
            connections=least(self.connections, other.connections),
            budgets=self.budgets | budgets,
            bytes_a_day=least(self.bytes_a_day, other.bytes_a_day),
        )


@dataclass(frozen=True)
class Policy:
    """What a public server's operators allow. One connection from one machine, always."""

    domains: tuple[str, ...]
    rate: float
    recurring_rate: float
    requests_a_day: int
    bytes_a_day: int | None
    alternative: str


POLICIES = {
    # A day's requests are those that the rule for long-running scripts, 4 a minute, allows.
    "nominatim": Policy(
        ("openstreetmap.org", "osm.org"),
        rate=1,
        recurring_rate=4 / 60,
        requests_a_day=4 * 60 * 24,
        bytes_a_day=None,
        alternative="match against a map extract (--osm), or host your own Nominatim and set sources.nominatim.url",
    ),
    "overpass": Policy(
        ("overpass-api.de",),
        rate=1,
        recurring_rate=1,
        requests_a_day=10_000,
        bytes_a_day=10**9,
        alternative="pass a map extract of the area (--osm), or host your own Overpass and set sources.overpass.url",
    ),
}


def policy_of(name: str, source: SourceSettings) -> Policy | None:
    """The policy that binds `source`, if it is a public server."""
    policy = POLICIES.get(name)
    return policy if policy and any(f".{source.host}".endswith(f".{domain}") for domain in policy.domains) else None


def limits_of(name: str, source: SourceSettings, *, recurring: bool = False) -> Limits:
    """`recurring` marks scheduled work, which public servers hold to a lower rate."""
    own = Limits(
        source.rate, source.connections, {source.budget.period: source.budget.requests} if source.budget else {}
    )
    if (policy := policy_of(name, source)) is None:
        return own
    rate = policy.recurring_rate if recurring else policy.rate
    return own.within(Limits(rate, 1, {"day": policy.requests_a_day}, policy.bytes_a_day))


def check_policy(
    name: str, source: SourceSettings, contact: str | None, *, requests: int = 0, cluster: bool = False
) -> None:
    """Refuse a job that a public server's policy does not allow."""
    if (policy := policy_of(name, source)) is None:
        return
    if not contact:
        raise BadInput(f'{source.host} wants to know who is asking: set contact = "you@example.org" in etazh.toml')
    if cluster:
        raise BadInput(f"{source.host} forbids spreading a job across machines: drop --cluster, {policy.alternative}")
    if requests > policy.requests_a_day:
        raise BadInput(
            f"this job needs {requests:,} requests to {source.host}, whose policy leaves room for "
            f"{Budget(policy.requests_a_day, 'day')}: {policy.alternative}"
        )
