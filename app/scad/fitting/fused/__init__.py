"""Learns the default detector from honest texts alone, by editing and attacking them."""
