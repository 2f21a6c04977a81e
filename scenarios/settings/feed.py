"""The keys of the feed."""

from pydantic import Field

from scenarios.settings.section import SettingsSection


class FeedSettings(SettingsSection):
    """How cars hear of queues."""

    period_s: int = Field(default=30, ge=1, le=3600)
    delay_s: int = Field(default=10, ge=0, le=3600)
    probe_share: float = Field(default=1, gt=0, le=1)
    """The share of cars that report the queue."""
    loss: float = Field(default=0, ge=0, le=0.99)
    """The share of messages that are lost."""
    range_m: float | None = Field(default=None, gt=0)
    """How far from a queue its messages are heard. By default, anywhere."""
