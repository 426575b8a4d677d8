"""A bundle against a lab's values: scoring it, and calibrating it to a farm."""
