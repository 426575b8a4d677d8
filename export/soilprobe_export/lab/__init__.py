"""The lab's part of a season: orders, labels and batches of results."""
