"""Spread work over several processes or machines."""
