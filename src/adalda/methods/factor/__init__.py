"""FactorAdaLDA: a few rules, stacked by their held-out scores, and projected on a short panel."""
