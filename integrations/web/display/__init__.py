"""Stored things as the pages word and draw them."""
