"""The `.env` file in the working folder, which holds keys and settings."""

from dotenv import dotenv_values

from ...core.errors import UsageError


def read_env_file() -> dict[str, str | None]:
    """Empty if there is no such file. Nothing in it is exported."""
    try:
        return dotenv_values(".env", encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read .env: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(
            "Cannot read .env as UTF-8 text. It has another encoding, such as UTF-16 or cp1252."
            " Save it as UTF-8."
        ) from None
