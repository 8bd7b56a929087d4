"""Sentences, tables, charts and pages, drawn from finished results. The only package that imports altair."""
