"""Files that appear whole or not at all."""

import os
import uuid
from pathlib import Path
from typing import Any


def write_whole(path: Path, content: Any, durable: bool = False) -> None:
    """Write bytes under a hidden name, then rename. A `durable` file survives a power cut."""
    hidden = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        hidden.write_bytes(content)
        if durable:
            with hidden.open("r+b") as file:
                os.fsync(file.fileno())
        hidden.replace(path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from None
    finally:
        hidden.unlink(missing_ok=True)
