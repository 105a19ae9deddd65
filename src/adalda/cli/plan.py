"""`adalda plan`: the size of a study, and what it rests on."""

import argparse

from adalda.cli import studying
from adalda.cli.arguments import keywords
from adalda.cli.console import print_table
from adalda.studies import SampleSizePlan, plan


def run(args: argparse.Namespace) -> None:
    with studying.running(args) as options:
        options |= keywords(args, "error", "p", "s", "correlation", "missing", "covariance")
        options |= keywords(args, "sparse", "method", "replicates", "max_n")
        result = plan(distance=args.delta, **options)
    studying.write_table(result.curve, args.output)
    print(_assumptions(args, result), *_answer(result), "", sep="\n")
    print_table(
        ["samples", "expected error", "8 studies in 10", "studies"],
        [
            [row.n, f"{row.error:5.1%}", f"{row.low:5.1%} to {row.high:5.1%}", row.replicates]
            for row in result.curve.itertuples()
        ],
    )
    studying.write_plot("plot_plan", result, args.plot)
    if result.interrupted:
        raise KeyboardInterrupt


def _assumptions(args: argparse.Namespace, result: SampleSizePlan) -> str:
    return (
        f"Assumed: two equal Gaussian classes, {args.s:,} of {args.p:,} features informative, "
        f"Delta = {args.delta:g},\n{args.covariance} covariance with correlation "
        f"{args.correlation:g}, {100 * args.missing:g}% missing, and the method {args.method}.\n"
        f"The Bayes risk, which no study can beat, is {100 * result.bayes_risk:.3g}%.\n"
    )


def _answer(result: SampleSizePlan) -> list[str]:
    wanted, largest = f"{100 * result.error:.3g}%", result.curve["n"].max()
    if result.interrupted:
        return ["There is no answer yet. These studies finished:"]
    if result.n is None:
        return [
            f"An expected error of {wanted} needs more than {largest:,} samples.",
            f"If the excess risk falls as 1 / n beyond that, it needs roughly "
            f"{result.n_extrapolated:,}. Raise --max-n to check.",
        ]
    high = f"{result.n_high:,}" if result.n_high else f"over {largest:,}"
    need = "needs no more than" if result.n == result.curve["n"].min() else "needs"
    lines = [
        f"An expected error of {wanted} {need} {result.n:,} samples, {result.n // 2:,} a class.",
        f"Range: one study in ten gets there with {result.n_low:,}, and nine in ten with {high}.",
    ]
    if result.error_with_gaps is not None:
        lines.append(
            "That is for new samples whose panel is measured in full. If they have gaps too, "
            f"expect about {result.error_with_gaps:.0%}."
        )
    return lines
