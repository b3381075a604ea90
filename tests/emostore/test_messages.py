import pytest

from emostore.errors import EmostoreWarning, InputError
from emostore.errors.masking import masked, remember_secrets
from emostore.progress import SILENT


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("no file 'https://ann:hunter2@host/a.csv'. Try", "no file 'https://host/a.csv'. Try"),
        ("at s3://key:ab/c+d@lab/x.csv", "at s3://lab/x.csv"),
        ("at /home/s3:/key:hunter2@lab/x.csv", "at /home/s3:/lab/x.csv"),
        ("at https://ghp_token@host/x", "at https://host/x"),
        ("at 'https://host/x.zip?token=abc&sig=d.e'.", "at 'https://host/x.zip'."),
        ("at http://host:8080/x, for a@b.org", "at http://host:8080/x, for a@b.org"),
        ("Why? C:/data/x.csv", "Why? C:/data/x.csv"),
    ],
)
def test_credentials_are_masked(given, shown):
    assert masked(given) == InputError(given).message == shown


def test_a_given_password_is_masked_where_only_part_of_the_address_is_quoted():
    remember_secrets("https://ann:open sesame,42@host/x.csv?key=zz9plural")
    assert masked("https://ann:open sesame,42@host/x.csv") == "https://host/x.csv"
    assert masked("refused open sesame,42 for /x.csv?key=zz9plural") == "refused ... for /x.csv"


def test_a_remembered_secret_does_not_uncover_a_longer_one():
    remember_secrets("https://abc@host/x?sig=abc")
    assert masked("https://ghp_abc@host/y and https://host/z?sig=abc&key=d") == "https://host/y and https://host/z"


def test_an_error_names_the_flag_in_the_terminal_and_the_keyword_in_python():
    error = InputError("The word's '--x' needs --min-count 5, --match exact, --no-text or --words: `emostore x --k 2`.")
    assert "--min-count 5, --match exact, --no-text or --words" in error.message
    assert str(error) == (
        "The word's '--x' needs `min_count=5`, `match='exact'`, `text=False` or `words`: `emostore x --k 2`."
    )


def test_a_note_is_a_warning_at_the_callers_line():
    with pytest.warns(EmostoreWarning, match="Raise `min_count` for https://host/x") as caught:
        SILENT.note("Raise --min-count for https://ann:hunter2@host/x")
    assert caught[0].filename == __file__
