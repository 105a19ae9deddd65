"""The names that labs and their software give to columns that are not measurements."""

import re
from functools import cached_property

from adalda.names import folded

_SUBJECT = r"(subject|subj|patient|pat|participant|donor|individual|person|animal|mouse|rat|case)"
_SAMPLE = r"(sample|specimen|cell|array|run|file|library|record|study|lab|obs|observation)"
_KEY = r"(id|ids|identifier|name|names|no|nr|num|number|code|barcode|accession)"
_FEATURE = (
    r"(gene|probe|probe ?set|protein|peptide|feature|metabolite|compound|lipid|transcript|otu|asv"
    r"|taxon|clade|variable|analyte|marker|mirna|cpg|ensembl|entrez)"
)


def plain_name(name: str) -> str:
    """Undo what R and its tidying packages do to spaces and capitals."""
    return folded(re.sub(r"[._]", " ", name))


class Vocabulary:
    """Names of one kind, whatever their case and punctuation: ``"Sample_ID" in IDS``."""

    def __init__(self, *patterns: str) -> None:
        self._source = "|".join(patterns)

    @cached_property
    def _pattern(self) -> re.Pattern:
        return re.compile(self._source)

    def __or__(self, other: "Vocabulary") -> "Vocabulary":
        return Vocabulary(self._source, other._source)

    def __contains__(self, name: str) -> bool:
        return bool(self._pattern.fullmatch(re.sub(r"[\W_]+", " ", name.casefold()).strip()))


IDS = Vocabulary(
    rf"({_SAMPLE}|{_SUBJECT}) ?{_KEY}",
    rf"samples?|specimen|file|(?!case){_SUBJECT}",
    r"id|ids|uid|identifier|name|barcode|accession|mrn|\w+ id|id \w+",
)
SAMPLE_IDS = Vocabulary(rf"(sample|specimen)s? ?{_KEY}?|ids?|iid")
PARTNERS = Vocabulary(r".*(match|partner|pair|\bmate|twin|sibling|mother|father|parent|swap).*")
SUBJECTS = Vocabulary(rf"(host |u)?{_SUBJECT} ?{_KEY}", rf"(?!case){_SUBJECT}")
COUNTERS = Vocabulary(r"|unnamed( \d+)?|index( level \d)?|idx|row( ?(id|names?|no|nr|number))?")
COUNTS_ROWS = Vocabulary(r"n|no|nr|num|number|x|x?1|v1|s no|sr no|order")
DESIGN = Vocabulary(
    r"(batch|plate|replicate|cohort|cage|block)( ?(id|no|nr|number))?",
    r"(run|injection|inj|acquisition) ?(order|index|no|number)|injection|order|position",
    r"(\w+ )?date( \w+)?|visit|time ?point",
)
NUMBERINGS = COUNTERS | COUNTS_ROWS | DESIGN
"""Numbers under one of these names would match any other numbering by accident."""
BATCHES = Vocabulary(r"(\w+ )?(batch|plate|cohort|site|cent(er|re))( ?(id|no|nr|number))?")
NO_SUBJECTS = Vocabulary(
    r"(.+ )?(\w*type|class|stage|grade|tissue|cluster|louvain|leiden|phase|age)( .+)?",
    r"(.+ )?(time ?(point)?|visit|day|week|month|year|date|dose|condition|treatment)s?( .+)?",
    r"(.+ )?(batch|plate|cohort|site|cent(er|re)|slide|chip|lane|well|position)( ?id| .+)?",
)
"""Samples that share one of these are alike, and yet no replicates."""
CLINICAL_CODES = Vocabulary(
    r"(.+ )?(stage|grade|severity|diagnosis|status|class|group|label|outcome|response)( .+)?",
    r"(.+ )?(disease|condition|phenotype|gleason|ecog|tnm|figo|nyha|braak|cdr|metastas[ie]s)( .+)?",
)
SUMMARIES = Vocabulary(
    r"(grand )?total|sum|mean|average",
    r"no feature|ambiguous|too low aqual|not aligned|alignment not unique",
    r"n (unmapped|multimapping|nofeature|ambiguous)",
)
FEATURE_IDS = Vocabulary(
    rf"{_FEATURE}s?( ?({_KEY}|symbol|group))?",
    r"id ref|(hugo )?symbol",
    r"composite element ref|entity stable id",
)
FEATURE_FACTS = Vocabulary(
    rf"{_FEATURE} ?({_KEY}|length)|entrez( ?gene)?( ?id)?|row id",
    r"chr|chrom|chromosome|start|end|stop|pos|position|(effective )?length|gc( content)?",
    r"(row |average )?(m ?z|mass|rt|retention time)( ?(med|min|max))?|npeaks|charge",
    r"n (proteotypic )?sequences|[pq] ?val(ue)?|padj|fdr|log2? ?(fc|fold ?change)|base ?mean",
    r"map ?info|(pg )?(molecular ?weight|coverage)",
    # Illumina and Spectronaut put a column of quality beside each sample's measurements.
    r"(.+ )?(detection ?p ?val(ue)?|(avg )?nbeads( [ab])?)( \d+)?",
    r"(.+ )?pg (nr ?of\w+( .+)?|is ?(single ?hit|identified)|[pq]value( .+)?|cscore( .+)?)",
)
READABLE_NAMES = (
    Vocabulary(
        r"((entrez)?gene|hgnc|hugo|mgi) ?symbols?|symbol|(pg )?genes|(external )?gene ?names?",
        r"feature name|target",
    ),
    Vocabulary(r"(metabolite|compound|protein|chemical|biochemical|lipid|gene)( ?names?)?|label"),
    Vocabulary(r"name|description|(gene )?title|annotation|taxonomy"),
)
QUALITY_CONTROLS = Vocabulary(
    r"(pool(ed)? ?)?[lpst]?qcs?( ?(pool(ed)?|samples?))?( ?\d+)?|quality controls?",
    r"pool(ed)?( samples?)?|(\w+ )?blanks?( ?\d+)?",
)
CONTROL_SAMPLES = Vocabulary(
    r"calibrator|buffer|ntc|zero( sample)?|(qc|standard|std) ?(level |l)?\d*",
    r"(sample|plate|neg(ative)?|inter ?plate) (control|ctrl)( ?\d+)?|control sample( .+)?|ipc ?\d*",
)
"""As a sample's type or ID. As a label, some of them could be a class."""
CONTROL_ASSAYS = Vocabulary(r"(inc|det|ext|amp)\w* (ctrl|control)( \d+)?")
SAMPLE_TYPES = Vocabulary(r"(sample|injection) ?type|task")
FEATURE_ROWS = Vocabulary(
    r"((max|plate) ?)?(lod|[lu]?loq)( .+)?|(lowest|highest) quantifiable level|limit of \w+",
    r"missing ?(data )?freq(uency)?|normali[sz]ation|units?",
    r"assay( warning)?|panel|uniprot( id)?|olink ?id",
)

# The columns of long tables. Each tuple is in order of preference.
LONG_SAMPLES = (
    Vocabulary(rf"(sample|specimen) ?{_KEY}?"),
    Vocabulary(r"run|(r )?file ?name|raw file|replicate name"),
)
LONG_FEATURES = (
    Vocabulary(r"assay|protein group|pg protein ?groups|target( name)?|detector( name)?"),
    Vocabulary(r"olink ?id|(eg )?precursor ?id|pg protein ?accessions"),
    Vocabulary(rf"(pg )?{_FEATURE}s?( ?({_KEY}|symbol))?", r"(molecule|component)( name)?|uniprot"),
)
WELLS = Vocabulary(r"(well|plate)( .+)?|position")
CYCLES = Vocabulary(r"c[t\u0442qp]|crt")
DIA_QUANTITIES = Vocabulary(r"(pg|genes|precursor) (max ?lfq|quantity|normali[sz]ed)")
USUAL_VALUES = (
    Vocabulary(r"npx"),
    Vocabulary(r"pg max ?lfq"),
    Vocabulary(r"pg quantity"),
    CYCLES,
    Vocabulary(r"c[t\u0442qp] mean|mean c[tqp]"),
)
VALUES = Vocabulary(
    r"(\w+ )?(value|intensity|area|abundance|concentration|quantity|expression|counts?)",
    r"precursor normali[sz]ed|[fr]pkm|tpm",
)
