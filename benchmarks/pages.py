"""Putting a measured table into a page of the docs, between its markers."""

from pathlib import Path

from adalda.atomic import write_atomically

DOCS = Path(__file__).parents[1] / "docs"


def write_table(page, name, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    table = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    print(table, flush=True)
    path, start, end = DOCS / page, f"<!-- {name} -->", "<!-- end -->"
    before, rest = path.read_text(encoding="utf-8").split(start)
    write_atomically(path, f"{before}{start}\n\n{table}\n{rest[rest.index(end) :]}")


def verdict(met):
    return "yes" if met else "**no**"


def run_sections(sections, names):
    """Run the named sections, or all of them."""
    if set(names) - set(sections):
        raise SystemExit(f"The sections are {', '.join(sections)}.")
    for name in names or sections:
        sections[name]()
