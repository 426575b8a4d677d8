"""A field's means and stocks, and their change."""
