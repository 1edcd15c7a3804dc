"""What `/metrics` shows. No label holds a repository's name, so it gives none away."""

from contextvars import ContextVar
from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from bot.store.work import Lease

_PREFIX = "merge_train"
_SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)


class Metrics:
    """The Prometheus metrics of one process."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        counter = partial(Counter, namespace=_PREFIX, registry=self.registry)
        gauge = partial(Gauge, namespace=_PREFIX, registry=self.registry)
        histogram = partial(Histogram, namespace=_PREFIX, registry=self.registry, buckets=_SECONDS)
        self.deliveries = counter("deliveries", "Webhook deliveries.", ["outcome"])
        self.errors = counter("errors", "Failures, by lane or other source.", ["source"])
        self.run_seconds = histogram("run_seconds", "How long a work row ran.", ["lane"])
        self.inbox_depth = gauge("inbox_depth", "Deliveries not yet handled.")
        self.queue_depth = gauge("queue_depth", "Work rows due or running.", ["lane"])
        self.failing = gauge("failing", "Work rows whose last run failed.", ["lane"])
        self._lag = histogram("check_lag_seconds", "From a delivery to a check that it changed.")
        self.quota = gauge(
            "github_quota_remaining", "Requests left in GitHub's current hour.", ["installation"]
        )

    def check_posted(self, lease: Lease) -> None:
        if lease.event_at is not None:
            self._lag.observe(max(0, lease.clock.now().timestamp() - lease.event_at))


current_metrics: ContextVar[Metrics] = ContextVar("current_metrics")
"""Set by the runner for each run of a lane, like the fields of its log lines."""


def count_error(source: str) -> None:
    current_metrics.get().errors.labels(source).inc()
