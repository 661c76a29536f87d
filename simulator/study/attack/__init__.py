"""The strongest attack on a rule: what is attacked, the plans that are tried, the search, and the proved ceilings."""
