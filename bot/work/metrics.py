"""What `/metrics` shows. No label holds a repository's name, so it gives none away."""

from contextvars import ContextVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from bot.store.work import Lease

_SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.deliveries = Counter(
            "merge_train_deliveries", "Webhook deliveries.", ["outcome"], registry=registry
        )
        self.errors = Counter(
            "merge_train_errors",
            "Failures, by lane or other source.",
            ["source"],
            registry=registry,
        )
        self.run_seconds = Histogram(
            "merge_train_run_seconds",
            "How long a work row ran.",
            ["lane"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.inbox_depth = Gauge(
            "merge_train_inbox_depth", "Deliveries not yet handled.", registry=registry
        )
        self.queue_depth = Gauge(
            "merge_train_queue_depth", "Work rows due or running.", ["lane"], registry=registry
        )
        self.failing = Gauge(
            "merge_train_failing", "Work rows whose last run failed.", ["lane"], registry=registry
        )
        self._check_lag = Histogram(
            "merge_train_check_lag_seconds",
            "From a delivery to a check that it changed.",
            buckets=_SECONDS,
            registry=registry,
        )
        self.quota = Gauge(
            "merge_train_github_quota_remaining",
            "Requests left in GitHub's current hour.",
            ["installation"],
            registry=registry,
        )

    def check_posted(self, lease: Lease) -> None:
        if lease.event_at is not None:
            self._check_lag.observe(max(0, lease.clock.now().timestamp() - lease.event_at))


current_metrics: ContextVar[Metrics] = ContextVar("current_metrics")
"""Set by the runner for each run of a lane, like the fields of its log lines."""


def count_error(source: str) -> None:
    current_metrics.get().errors.labels(source).inc()
