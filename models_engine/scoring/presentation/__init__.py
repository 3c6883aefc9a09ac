"""A report as sentences, tables, figures and pages. Nothing here computes a statistic."""
