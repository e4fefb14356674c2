\name{aits_fit}
\alias{aits_fit}
\title{Fit Many Series at Once}
\description{
  Fits every object and band of a long data frame with the exact likelihoods of aits-jax. Unlike
  \code{\link{IAR.loglik}} it uses every point, estimates the mean, the variance and any white noise
  beyond the errors, and has no floor on phi. Rows may be in any order; unusable ones are dropped and counted.
}
\usage{
aits_fit(data, model = "iar", ..., columns = NULL, keep = NULL)
}
\arguments{
  \item{data}{A data frame with a row per point. Its columns \code{id}, \code{time} (days, dates or a \code{difftime}),
    \code{mag} and, if present, \code{magerr} and \code{band} are found by their usual names.}
  \item{model}{\code{"iar"}, \code{"ciar"}, \code{"gamma"}, \code{"t"} or \code{"biar"}.}
  \item{\dots}{Options of Python's \code{aits.fit}, such as \code{jitter = FALSE},
    \code{max_frequency = 2}, \code{band = "g"}, or \code{sigma = 1} to hold a parameter fixed.}
  \item{columns}{The names of columns that have unusual ones, such as \code{c(time = "when")}.}
  \item{keep}{Columns that describe each object, such as \code{c("ra", "dec")}, to carry into the result.
    One whose name the result uses itself gets the ending \code{_input}.}
}
\value{
  A data frame with a row per object and band (for BIAR, per object), in order of first appearance:
  \code{id}, \code{band}, \code{status} (\code{"ok"} or the reason), \code{n_used},
  \code{n_dropped}, the estimates \code{tau}, \code{phi}, \code{sigma} (a standard deviation) and
  others, their errors as \code{tau_err} and so on, \code{loglik}, \code{bic} and \code{at_bound}.
  \code{jitter} is 0 where the data do not call for it. The attribute \code{time_system} says what
  the times were, if that is known.
}
\examples{
if (aits_available()) {
  stars <- rbind(cbind(id = "eb", eb), cbind(id = "dmcep", dmcep))
  aits_fit(stars)[c("id", "status", "tau", "phi", "sigma")]
}
}
