"""Structural equation models by partial least squares (PLS-SEM), with their evaluation."""

from gx_density.pls.fit import PathFit
from gx_density.pls.model import PathModel
from gx_density.pls.resampling import Bootstrap

__all__ = ["Bootstrap", "PathFit", "PathModel"]
