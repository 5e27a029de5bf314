"""The parts of PyTorch Geometric that the networks use, imported in a way that works on every supported torch."""

from contextlib import nullcontext
from unittest.mock import patch

import torch

# PyTorch Geometric 2.8 scripts two of its classes as it is imported, and torch 2.16 has no torch.jit.script.
with nullcontext() if hasattr(torch.jit, "script") else patch("torch.jit.script", lambda plain: plain, create=True):
    from torch_geometric.data import Data
    from torch_geometric.utils import scatter, softmax

__all__ = ["Data", "scatter", "softmax"]
