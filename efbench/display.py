"""How a result shows itself in a notebook or at a prompt, without knowing the package that draws it.

`efbench/__init__.py` fills these in, as the one module that stands above both.
"""

from collections.abc import Callable
from typing import Any

as_html: Callable[[Any], str]
as_text: Callable[[Any], str]
