"""Every method on features whose standard deviations differ thirtyfold."""

from adalda import LPDCV
from adalda.studies import METHODS
from adalda.theory import sparse_model
from benchmarks.theory import page


def run():
    models = {
        name: sparse_model(800, covariance=name, scale_ratio=30)
        for name in ("autoregressive", "blocks")
    }
    methods = {name: name for name in ("adalda", "lpd")}
    methods["lpd, not standardised"] = LPDCV(standardize=False)
    methods |= {name: name for name in METHODS if name not in ("adam", "plug-in")}
    result = page.study(methods, models, [200], replicates=8)
    rows = [
        [
            name,
            *(
                f"{100 * row.excess_risk:.1f} ± {100 * row.excess_risk_se:.1f}"
                for row in own.itertuples()
            ),
            f"{own['panel'].mean():.0f}",
            f"{1000 * own['seconds'].mean():,.0f}",
        ]
        for name, own in result.summary.groupby("method", sort=False)
    ]
    header = ["Method", *(f"Excess risk, {name}" for name in models), "Features", "Time, ms"]
    page.write_table("variances", header, rows)
