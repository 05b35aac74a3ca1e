"""What a run costs, each figure beside a yardstick. docs/performance.md has the results."""
