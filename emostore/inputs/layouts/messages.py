"""Messages whose column `text` does not hold what was written: Twitter cuts it short, and Telegram splits it up."""

from emostore.inputs.cells import parse_nested
from emostore.inputs.formats.nested import with_fields
from emostore.inputs.table import Table

TWITTER_COLUMNS = ("text", "truncated")
TELEGRAM_COLUMNS = (r"(.+\.)?text", r"(.+\.)?type", r"(.+\.)?(from|actor|text_entities)")
TWITTER_FIELDS = (
    "extended_tweet.full_text",
    "retweeted_status.user.screen_name",
    "retweeted_status.extended_tweet.full_text",
    "retweeted_status.text",
)


def whole_tweets(table: Table) -> Table:
    """Return tweets of Twitter's version 1 with their whole text, which stands apart if it is over 140 characters."""
    if table.find("text") is None:
        return table
    fields = with_fields(table, TWITTER_FIELDS)
    texts = []
    for text, full, author, long, short in zip(table.column("text"), *map(fields.cells, TWITTER_FIELDS), strict=True):
        texts.append(f"RT @{author}: {long or short}" if author and (long or short) else full or text)
    return table.with_columns({"text": texts})


def whole_telegram_messages(table: Table) -> Table:
    """Return messages as strings. One with a link or bold words is saved as a list of its pieces."""
    names = [name for name in table.header if name.lower().rpartition(".")[2] == "text"]
    return table.with_columns({name: list(map(_joined_pieces, table.column(name))) for name in names})


def _joined_pieces(cell: str) -> str:
    pieces = parse_nested(cell)
    if not isinstance(pieces, list):
        return cell
    texts = [piece.get("text") if isinstance(piece, dict) else piece for piece in pieces]
    return "".join(map(str, texts)) if all(isinstance(text, str) for text in texts) else cell
