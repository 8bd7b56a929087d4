"""Sentences, tables, charts and pages, from stored results alone. The only package that imports altair."""
