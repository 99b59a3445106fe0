"""Contract suites for other people's stores."""
