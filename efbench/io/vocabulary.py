"""The words and codes that analysts write in cells, and what the names of their columns give away."""

import re
import unicodedata

_BLANK = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "#n/a", "#na", "<na>", "nan", "nat", "null", "#null!", "missing"}
    | {".", "..", "-", "--", "---", "'--", "–", "—", "?"}
)
_UNKNOWN = re.compile(
    r"unknown|unk|not (available|applicable|reported|recorded|known|evaluated|evaluable|assessed|done|measured"
    r"|analy[sz]ed|collected|sampled|stated|specified)|no (data|answer|sample)|don'?t know|refused|discrepancy"
    r"|pending|\.[a-z]"
)
_LIMIT_NAMES = r"l?lo[dq]|[mpi]?[dqr]l|mrl|lor|(detection|reporting|quantitation) limit|limit of \w+"
NONDETECT = re.compile(
    rf"n[./]? ?d\.?|b\.?d\.?l\.?|b(l?loq|lq|ql|lod|ld|rl)|n[oq]t?[- ]?(detect(ed|able)?|quantifi(ed|able))|nq"
    rf"|non[- ]?detect(ed|able|s)?|undetect(ed|able)|below detection|(<=?|below|less than) ?(the )?({_LIMIT_NAMES})",
    re.IGNORECASE,
)
ABOVE_RANGE = re.compile(r"(>=?|above) ?(uloq|ulq|uql|range)|alq|aql|tntc", re.IGNORECASE)
TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}
MISSING_CODE = re.compile(r"-(9+|9{2,}\d|8{2,}|7{2,}|1)(\.9+)?|9{3,}(\.9+)?")
"""The numbers that often stand for a missing one."""

SUBJECT_NAME = re.compile(
    r"(unique )?(u?subj(ect)?|patient|pat|pt|participant|person|animal|mouse|sample|case|record) ?"
    r"(id|identifier|no|nr|number|code)?|id|pid|seqn"
)
MEASURE_NAME = re.compile(
    r"(param(cd|n|eter)?|parm|analyte|constituent|pollutant|contaminant|determinand)( code| cd| name| nm| label)?"
    r"|(characteristic|chemical) ?name|(lb|pc|vs)test(cd)?|variable"
)
ENDPOINT_NAME = re.compile(r"endpoint|etype")
VISIT_NAME = re.compile(r"a?visit(n|num)?|time ?point")
UNIT_NAME = re.compile(r"(result )?units?|avalu|(lb|pc)(stresu|orresu)|.*measure unit code")
UNIT = re.compile(
    r".*\w ?/ ?\w.*|%|pp[mbt]|[kmμunp]?(g|l|m|mol|iu)|cm|lbs?|(second|minute|hour|day|week|month|year)s?|min|h|d"
)
"""Of measurement, folded. A column named `unit` may as well hold wards."""
PLACE_NAME = re.compile(r"(site|cent(er|re)|study|trial|cohort|hospital|clinic|cage|litter|batch) ?(id|no|number)?")
COUNT_NAME = re.compile(r"n|counts?|freq(uency)?|number|(n|no|num|number)( of)? (subjects|patients|cases|animals)")
DETECTION_NAME = re.compile(r".*(detect|\b(nd|bdl|blq|bql|bloq|l?lo[dq]|below)\b).*")
QUALIFIER_NAME = re.compile(r".*\b(remarks?|qual(ifier)?|cen)\b.*")
DETECTED_NAME = re.compile(r"(?!.*\b(non|not|no|un|below) ?detect).*\b(detect(s|ed|able)?|quantified)\b.*")
NO_EVENT_NAME = re.compile(
    r"(?!.*\buncens).*(\b(cens(?!us)|cnsr)|censor|cnsr\b|\b(cen|alive|living|survived|survivors?|surviving|lost)\b"
    r"|\b(event|disease|relapse|progression) ?free$|\b(survival|survives?|surv)$|\bno (event|death)).*"
)


def tidy(text: str) -> str:
    """Without stray spaces or invisible characters."""
    if not text.isprintable():
        text = "".join(character for character in text if unicodedata.category(character) != "Cf" and character != "\0")
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """The form in which two spellings of a name are equal."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def label_key(text: str) -> str:
    """Spellings of one label share a key: Control and control, or 1 and 1.0."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", fold(text).replace("−", "-"))


def code_key(text: str) -> str:
    """The same for a code, which a spreadsheet may also write as 1E+00, or as (999) or 999- for -999."""
    key = re.sub(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", label_key(text))
    if re.fullmatch(r"-?\d+([.,]\d+)?e[+-]\d+", key):
        key = f"{float(key.replace(',', '.')):.15g}"
    return label_key(key.removesuffix(".") or key)


def is_named(name: str, pattern: re.Pattern[str]) -> bool:
    """Whether a name fits, once LeadCen, lead_cen and lead.cen are all `lead cen`."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return bool(pattern.fullmatch(" ".join(words).lower()))


def is_telling(name: str) -> bool:
    """Whether a column that the user did not name may yet say what the rows stand for."""
    patterns = SUBJECT_NAME, COUNT_NAME, UNIT_NAME, DETECTION_NAME, QUALIFIER_NAME
    return names_a_measure(name) or any(is_named(name, pattern) for pattern in patterns)


def names_a_measure(name: str) -> bool:
    """Whether a column says which of a subject's several measurements a row holds."""
    return any(is_named(name, pattern) for pattern in (MEASURE_NAME, ENDPOINT_NAME, VISIT_NAME))


def is_blank(text: str) -> bool:
    """Whether a cell is empty or stands for that. Among categories, `Unknown` may be one of them."""
    plain = text.strip().lower()
    return plain in _BLANK or (plain[0] + plain[-1] == "[]" and is_missing(plain[1:-1]))


def is_missing(text: str) -> bool:
    """Whether a number, a date or a flag is not known."""
    return is_blank(text) or bool(_UNKNOWN.fullmatch(text.strip().lower().replace("_", " ")))
