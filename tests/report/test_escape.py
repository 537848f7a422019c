import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from efbench.report.common.escape import latex_text, markdown_text, one_line, spreadsheet_safe


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_text_never_becomes_a_formula_and_numbers_are_untouched(dtype):
    labels = pd.Series(["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "-1.5", "a=b", None], dtype=dtype)
    frame = pd.DataFrame({"=header": labels, "number": -1.5})
    written = spreadsheet_safe(frame).to_csv(index=False)
    back = pd.read_csv(io.StringIO(written), keep_default_na=False)
    assert back["'=header"].tolist() == ["'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "' =1", "-1.5", "a=b", ""]
    assert (back["number"] == -1.5).all()
    assert frame.iloc[0, 0] == "=1+1"


@given(st.text("ab *_`[]()<>|~&#;!\\$\n"))
def test_markdown_shows_the_text_as_it_is(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parseInline(markdown_text(text))[0].children
    assert {token.type for token in tokens} <= {"text"}
    assert "".join(token.content for token in tokens) == one_line(text)


def test_latex_spells_out_what_it_would_interpret():
    assert latex_text(r"50% \x_1 λ≤Δ é") == r"50\% \textbackslash{}x\_1 $\lambda$$\le$$\Delta$ \'{e}"
