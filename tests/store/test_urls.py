"""PostgreSQL's URLs as hosts hand them out, with the parameters of libpq."""

import asyncio
import socket
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from sqlalchemy import text

from bot.store.database import CannotOpenStore, open_database
from bot.store.urls import parse_url


async def setting(url, name):
    async with open_database(url) as database, database.reading() as connection:
        return await connection.scalar(text(f"SHOW {name}"))


async def test_parameters_that_only_libpq_knows_do_not_reach_the_server(postgresql_url):
    url = postgresql_url + (
        "&connect_timeout=15&channel_binding=prefer&gssencmode=disable&keepalives=1"
        "&keepalives_idle=30&tcp_user_timeout=1000&sslsni=1&sslcompression=0&client_encoding=auto"
        "&fallback_application_name=bot&options=-c%20work_mem%3D7MB"
    )
    assert await setting(url, "application_name") == "bot"
    assert await setting(url, "work_mem") == "7MB"


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("db/bot?channel_binding=require&sslmode=disable", "channel_binding=require"),
        ("/bot?channel_binding=require&host=/run/postgresql", "channel_binding=require"),
        ("db/bot?channel_binding=required", "channel_binding"),
        ("db/bot?gssencmode=require", "gssencmode"),
        ("db/bot?require_auth=scram-sha-256", "require_auth"),
        ("db/bot?requirepeer=postgres", "requirepeer"),
        ("db/bot?sslcrldir=/crls", "sslcrldir"),
        ("db/bot?sslcertmode=require", "sslcertmode"),
        ("db/bot?hostaddr=127.0.0.1", "hostaddr"),
        ("db/bot?sslrootcert=system&sslmode=disable", "sslrootcert=system"),
        ("db/bot?connect_timeout=soon", "connect_timeout"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(url, problem):
    with pytest.raises(ValueError, match=problem) as refusal:
        parse_url(f"postgresql://bot:hunter2@{url}")
    assert "hunter2" not in str(refusal.value)


@pytest.fixture
def certificate(tmp_path):
    """For localhost, signed by itself, with its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=localhost"), timedelta(days=1)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    file = tmp_path / "localhost.pem"
    file.write_bytes(
        signed.public_bytes(pem) + key.private_bytes(pem, form, serialization.NoEncryption())
    )
    return file


@pytest.fixture
async def tls_url(postgresql, postgresql_url, certificate):
    """The test database behind TLS on loopback."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def serve(reader, writer):
        await reader.readexactly(8)  # The request for TLS.
        writer.write(b"S")
        try:
            await writer.start_tls(context)
        except OSError:  # The client does not trust the certificate.
            return
        answers, server = await asyncio.open_unix_connection(f"{postgresql.folder}/.s.PGSQL.5432")
        await asyncio.gather(pipe(reader, server), pipe(answers, writer), return_exceptions=True)

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as proxy:
        port = proxy.sockets[0].getsockname()[1]
        yield f"postgresql://postgres@localhost:{port}/{parse_url(postgresql_url).database}"


@pytest.mark.parametrize(
    "query", ["sslmode=require&channel_binding=require", "sslmode=verify-full&sslrootcert=system"]
)
async def test_the_server_must_prove_who_it_is(tls_url, certificate, monkeypatch, query):
    with pytest.raises(CannotOpenStore, match=r"certificate verify failed.*sslrootcert"):
        await setting(f"{tls_url}?{query}", "port")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert await setting(f"{tls_url}?{query}", "port") == "5432"
    with pytest.raises(CannotOpenStore, match="mismatch"):
        await setting(f"{tls_url}?{query}".replace("localhost", "127.0.0.1"), "port")


async def test_own_roots_and_a_list_of_hosts_are_used(tls_url, certificate):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = tls_url.replace("@", f"@127.0.0.1:{deaf.getsockname()[1]},")
        assert await setting(f"{url}?channel_binding=require&sslrootcert={certificate}", "port")


async def test_connect_timeout_ends_the_wait_for_a_silent_server(monkeypatch, tmp_path):
    async def connect(**arguments):
        raise TimeoutError(f"waited {arguments['timeout']}")

    monkeypatch.setattr("asyncpg.connect", connect)
    for query, seconds in [("", 10), ("connect_timeout=25", 25), ("connect_timeout=0", None)]:
        with pytest.raises(CannotOpenStore, match=f"waited {seconds}"):
            await setting(f"postgresql:///bot?host={tmp_path}&{query}", "port")
