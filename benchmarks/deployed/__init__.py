"""Full-size models as people deploy them, for run.py."""
