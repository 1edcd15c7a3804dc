import shlex

import pytest

from bot.store.urls import parse_url
from bot.work.settings import BadSettings, load_settings
from tests.server.rig import private_key, settings


def problems(folder, **changes):
    with pytest.raises(BadSettings) as caught:
        settings(folder, **changes)
    return str(caught.value)


def test_everything_that_is_missing_is_named_at_once():
    with pytest.raises(BadSettings) as caught:
        load_settings({"GITHUB_APP_ID": " "})
    assert [problem.partition(" is not set. ")[0] for problem in caught.value.problems] == [
        "GITHUB_APP_ID",
        "GITHUB_WEBHOOK_SECRET",
        "GITHUB_PRIVATE_KEY or GITHUB_PRIVATE_KEY_FILE",
    ]


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("PORT", "hunter2", "PORT is not valid. Give a port number."),
        ("PORT", "70000", "PORT is not valid"),
        ("GITHUB_APP_ID", "hunter2", "Give the number after"),
        ("GITHUB_PRIVATE_KEY", "hunter2", "GITHUB_PRIVATE_KEY does not hold an RSA private key"),
        ("GITHUB_PRIVATE_KEY_FILE", "key.pem", "both set"),
        ("GITHUB_URL", "github.example.com", "GITHUB_URL is not a plain web address"),
        ("GITHUB_API_URL", "https://bot:hunter2@example.com", "GITHUB_API_URL is not a plain"),
        ("DATABASE_URL", "mysql://bot:hunter2@localhost/bot", "only SQLite and PostgreSQL"),
        ("DATABASE_URL", "postgres://bot:hunter2@localhost:x/bot", "is not a database URL"),
        ("DATABASE_URL", "sqlite://", "would lose commands"),
        ("MERGE_TRAIN_SWEEP_INTERVAL", "nan", "Give seconds"),
        ("MERGE_TRAIN_LOG_LEVEL", "loud", "Give debug, info, warning or error"),
    ],
)
def test_a_wrong_setting_gets_its_fix_and_is_not_repeated(tmp_path, name, value, expected):
    message = problems(tmp_path, **{name: value})
    assert expected in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    "mangle",
    [
        lambda key: key.replace("\n", "\\n"),
        lambda key: key.replace("\n", "\\r\\n"),
        lambda key: key.replace("\n", " "),
        lambda key: key.replace("\n", "\r\n"),
        lambda key: f'"{key}"',
        lambda key: shlex.quote(key.strip().replace("\n", "\\n")),  # Docker keeps the quotes.
    ],
)
def test_a_key_survives_how_hosts_store_it(tmp_path, mangle):
    chosen = settings(tmp_path, GITHUB_PRIVATE_KEY=mangle(private_key()))
    assert chosen.private_key.get_secret_value() == private_key()


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig"])
def test_a_key_file_must_be_utf_8(tmp_path, encoding):
    file = tmp_path / "key.pem"
    from_file = {"GITHUB_PRIVATE_KEY": "", "GITHUB_PRIVATE_KEY_FILE": str(file)}
    assert "GITHUB_PRIVATE_KEY_FILE cannot be read" in problems(tmp_path, **from_file)
    file.write_text(private_key(), encoding, newline="\r\n")
    assert settings(tmp_path, **from_file).private_key.get_secret_value() == private_key()
    file.write_text(private_key(), "utf-16")
    assert "GITHUB_PRIVATE_KEY_FILE is not UTF-8. Save it as" in problems(tmp_path, **from_file)


@pytest.mark.parametrize(
    ("web", "api"),
    [
        ("", "https://api.github.com"),
        ("https://github.com/", "https://api.github.com"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://git.example.com", "https://git.example.com/api/v3"),
    ],
)
def test_the_api_is_found_from_the_web_address(tmp_path, web, api):
    assert settings(tmp_path, GITHUB_URL=web, GITHUB_API_URL="").api_url == api


def test_given_settings_take_nothing_from_the_real_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://localhost/production")
    folder = tmp_path / "é 100%25?"
    assert parse_url(settings(folder).store_url).database == str(folder / "data/merge-train.db")


@pytest.mark.parametrize(
    ("sign", "host"), [("DYNO", "Heroku"), ("GAE_ENV", "App Engine"), ("K_SERVICE", "Cloud Run")]
)
def test_a_host_that_wipes_its_disk_needs_postgresql_and_is_listened_for(tmp_path, sign, host):
    for url in ("", "sqlite:///store.db"):
        assert f"{host} wipes the disk" in problems(tmp_path, DATABASE_URL=url, **{sign: "1"})
    on_postgresql = {"DATABASE_URL": "postgres://localhost/bot", "HOST": ""}
    assert settings(tmp_path, **on_postgresql, **{sign: "1"}).host == "0.0.0.0"
    assert settings(tmp_path, **on_postgresql).host == "127.0.0.1"
