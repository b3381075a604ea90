"""Step 2, layout: a table becomes rows of texts, with their kept columns, labels and spans.

`headers.py` finds a corpus's table in a file. `known.py` lists the layouts of tools and public corpora, and makes each
a plain table. `columns.py` reads a plain table, and `raters.py` joins the rows that are about one text.
"""
