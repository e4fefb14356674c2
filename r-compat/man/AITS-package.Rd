\name{AITS-package}
\alias{AITS-package}
\alias{AITS}
\alias{aits_available}
\docType{package}
\title{Analysis of Irregular Time Series}
\description{
  Put \code{library(AITS)} in place of \code{library(iAR)}, and a script written for \pkg{iAR} 0.1.0
  runs unchanged. The Python package \code{aits_jax} does the work.
}
\usage{
aits_available()
}
\value{
  \code{aits_available} is \code{TRUE} if a Python with \code{aits_jax} could be started.
}
\section{Python}{
  In a clone of aits-jax, run \code{python3 -m venv .venv && .venv/bin/pip install .} with Python
  3.11 or later. Then set the environment variable \env{RETICULATE_PYTHON} to that
  \file{.venv/bin/python} before the first call. The first call of each function compiles for up to
  a few seconds. Compiled code is kept in \file{~/.cache/aits-jax}, or under \env{XDG_CACHE_HOME}.
}
\section{Differences from iAR 0.1.0}{
  \itemize{
    \item The Kalman functions pair each value with its own error, not the next point's.
    \item \code{\link{CIAR.forecast}} returns the conditional mean and variance at every horizon.
    \item \code{\link{BIAR.fit}} uses the same filter as BIAR's likelihood.
    \item The fits that started from random points search deterministically, end at least as low,
      and leave the random state alone.
    \item Unsorted times, tied times without errors, and missing values are errors that name the
      argument and the row.
  }
}
\references{
  Eyheramendy, Elorrieta and Palma (2018), MNRAS 481, 4311.

  Elorrieta, Eyheramendy and Palma (2019), A&A 627, A120.
}
\seealso{
  \code{\link{IAR.loglik}}, \code{\link{IAR.sample}}, \code{\link{IAR.Test}},
  \code{\link{harmonicfit}}, \code{\link{aits_fit}}
}
