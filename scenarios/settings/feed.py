"""The keys of the feed."""

from pydantic import Field

from scenarios.settings.section import SettingsSection


class FeedSettings(SettingsSection):
    """The feed: the messages that tell cars where queues are."""

    period_s: int = Field(default=30, ge=1, le=3600)
    """The time between two reports of a queue."""
    delay_s: int = Field(default=10, ge=0, le=3600)
    """How late each message arrives."""
    probe_share: float = Field(default=1, gt=0, le=1)
    """The share of cars that report a queue. On each approach, the feed knows the queue from its head back to the last
    such car. It misses a queue that holds none.
    """
    loss: float = Field(default=0, ge=0, le=0.99)
    """The share of messages that are lost. All cars miss the same ones, and go on using the message before."""
    range_m: float | None = Field(default=None, gt=0)
    """A car hears of a stretch of queue only within this straight-line distance of it. By default, anywhere."""
