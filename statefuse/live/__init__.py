"""What runs in threads beside a memory: subscriptions and background sync."""
