import errno
import pickle
import traceback
from subprocess import CalledProcessError

import numpy as np
import pytest

from efbench.errors import InputError
from efbench.faults import is_machine_fault, was_machine_fault


def raised(code):
    try:
        exec(code, globals() | {"errno": errno, "pickle": pickle, "np": np, "Failed": CalledProcessError})
    except Exception as error:
        return error, traceback.format_exc()
    pytest.fail("nothing was raised")


@pytest.mark.parametrize(
    ("code", "machine"),
    [
        ("np.empty(2**56)", True),
        ("import no_such_module", True),
        ("open('/no/such/file')", True),
        ("raise OSError(errno.ENOSPC, 'No space left on device')", True),
        ("pickle.loads(b'')", True),
        ('raise RuntimeError("can\'t start new thread")', True),
        ("1 / 0", False),
        ("np.linalg.inv(np.zeros((2, 2)))", False),
        (f"from efbench import {InputError.__name__} as E; raise E('too few')", False),
        ("try: import no_such_module\nexcept ImportError: int('x')", False),
    ],
)
def test_an_error_and_its_stored_text_get_the_same_blame(code, machine):
    error, text = raised(code)
    assert is_machine_fault(error) == was_machine_fault(text) == machine


@pytest.mark.parametrize(
    ("code", "machine"),
    [
        ("raise RuntimeError('fit failed') from MemoryError()", True),
        ("try: np.empty(2**56)\nexcept Exception: raise ValueError('fit failed')", True),
        ("raise ExceptionGroup('', [ValueError(), MemoryError()])", True),
        ("raise Failed(127, 'Rscript')", True),
        ("raise Failed(1, 'Rscript')", False),
    ],
)
def test_a_fault_is_seen_through_what_wraps_it(code, machine):
    assert is_machine_fault(raised(code)[0]) == machine
