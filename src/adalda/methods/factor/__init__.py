"""FactorAdaLDA: candidate rules after factor adjustment, stacked out of fold, cut to a panel."""
