"""How hard a source may be asked: the user's settings, under the public servers' published policies."""

from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

from etazh.errors import BadInput
from etazh.settings.remote import Budget, Period, SourceSettings
from etazh.sources.remote.protocol import remote_source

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
    """What a public server's operators allow. They all forbid spreading a job across machines."""

    domains: tuple[str, ...]
    one_off: Limits
    recurring: Limits  # for scheduled work


def policy_of(name: str, source: SourceSettings) -> Policy | None:
    """The policy that binds `source`, if it is a public server."""
    policy = remote_source(name).policy
    return policy if policy and any(f".{source.host}".endswith(f".{domain}") for domain in policy.domains) else None


def limits_of(name: str, source: SourceSettings, *, recurring: bool = False) -> Limits:
    """`recurring` marks scheduled work, which public servers hold to lower limits."""
    budgets = {source.budget.period: source.budget.requests} if source.budget else {}
    own, policy = Limits(source.rate, source.connections, budgets), policy_of(name, source)
    return own.within(policy.recurring if recurring else policy.one_off) if policy else own


def check_policy(
    name: str, source: SourceSettings, contact: str | None, *, requests: int = 0, cluster: bool = False
) -> None:
    """Refuse a job that a public server's policy does not allow."""
    if (policy := policy_of(name, source)) is None:
        return
    if not contact:
        raise BadInput("remote.needs_contact", host=source.host)
    if cluster:
        raise BadInput("remote.forbids_cluster", host=source.host, source=name)
    if requests > (most := policy.one_off.budgets["day"]):
        budget = Budget(most, "day").description
        raise BadInput("remote.job_too_large", requests=requests, host=source.host, budget=budget, source=name)
