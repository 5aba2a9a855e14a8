import pytest

from warmstart_schemas.events import Call
from warmstart_worker.session.words import is_common_word, is_personal_key, personal_words


@pytest.mark.parametrize("word", ["file", "Files", "running", "denied", "directories", "quickly", "JSON", "doesn't"])
def test_everyday_words_and_their_inflections_are_common(word):
    assert is_common_word(word)


@pytest.mark.parametrize("word", ["garcia", "Smith", "walker", "turner", "banks", "powers", "emma", "brown", "q7x", ""])
def test_names_are_not_common_even_when_they_look_like_inflections(word):
    assert not is_common_word(word)


@pytest.mark.parametrize(
    "key",
    ["lastName", "user_id", "orderIds", "--assignee", "address1", "addresses", "dob", "ticket_number", "to_email"],
)
def test_keys_that_hold_people_or_records(key):
    assert is_personal_key(key)


@pytest.mark.parametrize("key", ["file_name", "limit", "state", "line_number", "valid", "command", ""])
def test_keys_that_do_not(key):
    assert not is_personal_key(key)


def test_names_and_ids_come_from_arguments_at_any_depth():
    call = Call("1", "book", {"people": [{"last_name": "Page"}], "card_id": "gift_card_77", "cabin": "economy"})
    assert personal_words([call], []) == {"page", "gift_card_77", "77"}


@pytest.mark.parametrize(
    "text",
    [
        "/home/price/src",
        "/Users/price",
        "C:\\Users\\price\\x",
        '{"name": {"first_name": "Price"}}',
        '{"lastName":"PRICE"}',
    ],
)
def test_a_result_shows_a_common_word_to_be_a_name(text):
    assert "price" in personal_words([Call("1", "read", result=text)], [])


def test_mailboxes_are_personal_and_shared_logins_are_not():
    call = Call("1", "bash", {"command": "ls /home/ubuntu"}, "Author: ana.ruiz@example.org")
    assert personal_words([call], []) == {"ana.ruiz", "ana", "ruiz"}


def test_an_introduction_gives_names_and_no_other_words():
    assert personal_words([], ["Hi, I'm Will Page.", "my name is ana ruiz", "I'm looking for a flight"]) == {
        "will",
        "page",
        "ana",
        "ruiz",
    }


def test_every_home_folder_names_somebody():
    logins = ["ana", "bo", "cyd", "dee", "eli", "fay"]
    listing = Call("1", "bash", {"command": "ls"}, "\n".join(f"/home/{login}" for login in logins))
    assert personal_words([listing], []) == set(logins)
