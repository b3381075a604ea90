"""Give kept columns their types. A store keeps them as text, so that nothing a user wrote is lost."""

import pandas as pd

# A leading zero or a sixteenth digit marks an id, such as "007", which stays text.
_WHOLE = r"[-+]?(?:0|[1-9]\d{0,14})"
_NUMBER = rf"(?:{_WHOLE}(?:\.\d*)?|[-+]?\.\d+)(?:[eE][-+]?\d{{1,2}})?"
_DATE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?)?"
# What R, pandas and spreadsheets write for a missing number. In a column of text, "NA" may be a group's name.
_MISSING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", ".")


def typed(column: pd.Series) -> pd.Series:
    """Return a column of text as numbers or ISO dates if all its values are such. An empty cell is missing."""
    codes, distinct = pd.factorize(column)
    values = pd.Series(distinct).str.strip()
    given = values[~values.str.lower().isin(_MISSING)]
    converted = values.where(values != "")
    if len(given) and given.str.fullmatch(_NUMBER).all():
        converted = pd.to_numeric(given).reindex(values.index)
        if converted.hasnans and given.str.fullmatch(_WHOLE).all():
            converted = converted.astype("Int64")
    elif len(given) and given.str.fullmatch(_DATE).all():
        dates = pd.to_datetime(given, format="ISO8601", utc=True, errors="coerce").dt.tz_localize(None)
        converted = converted if dates.hasnans else dates.reindex(values.index)
    return converted.iloc[codes].set_axis(column.index)
