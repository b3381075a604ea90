import re
import shutil
import subprocess

import pandas as pd
import pytest

from analysis.report.tables import PrintedTable, escaped


def test_latex_escapes():
    assert escaped("é😭") == r"é\emochar{😭}{1F62D}"
    assert escaped("[a]*--b\n^^5c ~") == r"{[}a]{*}-{}-b \textasciicircum{}\textasciicircum{}5c \textasciitilde{}"


def test_a_wide_table_keeps_every_column_and_names_its_rows_in_each_part():
    scores = {f"score_{number}": [0.25, 0.5] for number in range(30)}
    frame = pd.DataFrame({"model": "org/m", "word": ["a", "b"], **scores, "low": [0.1, None], "high": [0.3, None]})
    table = PrintedTable("name", "A title. More.", frame)
    parts = [[column.header for column in part] for part in table.parts()]
    assert len(parts) > 1 and {part[0] for part in parts} == {"word"}
    assert [name for part in parts for name in part[1:]] == [*(f"score {n}" for n in range(30)), "95% interval"]
    assert table.parts()[-1][-1].cells == ["[0.100, 0.300]", ""]
    assert (table.title, table.explanation) == ("A title", "More. Model: org/m.")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on the PATH")
def test_every_table_fits_an_articles_line(awkward, forums, tmp_path):
    paths = [*awkward.folder.glob("tables/*.tex"), *forums.folder.glob("tables/*.tex")]
    body = "\\clearpage\n".join(path.read_text("utf-8") for path in paths)
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{body}\\end{{document}}", "utf-8")
    run = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, check=True)
    assert not re.findall(rb"Overfull .*|Float too large.*", run.stdout)
