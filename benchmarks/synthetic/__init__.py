"""Very large and awkward generated models, for scaling.py."""
