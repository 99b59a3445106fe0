"""What runs in threads beside a memory: subscriptions and background sync."""

from statefuse.live._background import BackgroundSync
from statefuse.live._subscription import Subscription

__all__ = ["BackgroundSync", "Subscription"]
