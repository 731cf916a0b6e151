"""Shipped integrations. The registry scans every module and package here."""
