"""However a library reports that memory ran out, the user is told just that."""

import errno
from unittest.mock import MagicMock

import pytest
import torch
import toy

import textverdict as tv
from textverdict.errors import InputError, UnavailableError, is_out_of_memory
from textverdict.lazy import importing
from textverdict.models.neural.machine import Machine

STEP = "textverdict.models.neural.training.step.TrainingStep.__call__"
SAVING = "textverdict.models.neural.fine_tuning.write_graph"


def test_a_real_failed_allocation_is_a_memory_error_and_other_errors_are_not():
    machine = Machine(torch.device("cpu"), False, 1)
    with pytest.raises(MemoryError), machine.working():
        torch.empty(2**60, dtype=torch.uint8)
    with pytest.raises(RuntimeError, match="size"), machine.working():
        torch.ones(2) + torch.ones(3)


@pytest.mark.parametrize(
    ("where", "error"),
    [
        (STEP, torch.OutOfMemoryError("Tried to allocate 2.00 GiB.")),
        (SAVING, RuntimeError("unable to mmap 440449768 bytes from file <x>: Cannot allocate memory (12)")),
        (SAVING, OSError(errno.ENOMEM, "Nicht genug Speicher")),
    ],
)
def test_it_skips_a_contender_or_gives_one_message(run, tiny_encoder, monkeypatch, where, error):
    monkeypatch.setattr(where, MagicMock(side_effect=error))
    bert = toy.quick_spec("bert", tiny_encoder, epochs=1)
    result = tv.compare("data.csv", ["naive-bayes", bert], folds=1).models[-1]
    assert (result.status, result.reason) == ("skipped", "it ran out of memory")
    status, _, err = run("train", "data.csv", "--model", bert, "--folds", 1)
    assert (status, err.splitlines()[-1].startswith("Error: There is not enough memory")) == (1, True)


def test_an_encoder_that_does_not_fit_is_not_called_unusable(run, tiny_encoder, monkeypatch):
    load = MagicMock(side_effect=OSError("Cannot allocate memory (os error 12)"))
    monkeypatch.setattr("transformers.AutoModel.from_pretrained", load)
    status, _, err = run("train", "data.csv", "--model", toy.quick_spec("bert", tiny_encoder))
    assert (status, err.splitlines()[-1].startswith("Error: There is not enough memory")) == (1, True)


def test_the_same_words_in_a_users_text_or_file_name_are_no_such_report():
    assert not is_out_of_memory(InputError("Row 3 has the label 'Cannot allocate memory'."))
    assert not is_out_of_memory(FileNotFoundError(errno.ENOENT, "No such file", "bad_alloc.csv"))


def test_a_library_that_does_not_fit_under_a_limit_is_not_to_be_reinstalled():
    with pytest.raises(UnavailableError, match=r"\)\. Raise any limit on memory"), importing("bert"):
        raise ImportError("libtorch_cpu.so: failed to map segment from shared object")
