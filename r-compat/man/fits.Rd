\name{IAR.loglik}
\alias{IAR.loglik}
\alias{IAR.kalman}
\alias{CIAR.kalman}
\alias{BIAR.kalman}
\alias{IAR.gamma}
\alias{IAR.t}
\title{Maximum-Likelihood Fits}
\description{
  Each minimises the matching objective. \code{IAR.loglik} and \code{IAR.kalman} take the steps of
  \code{optimize}, whose tolerance stops phi at about 7e-5; \code{aits_fit} has no such floor. The
  others search deterministically.
}
\usage{
IAR.loglik(y, sT, delta = 0, include.mean = "FALSE", standarized = "TRUE")
IAR.kalman(y, sT, delta = 0, zero.mean = "TRUE", standarized = "TRUE")
CIAR.kalman(y, t, delta = 0, zero.mean = "TRUE", standarized = "TRUE", c = 1,
            niter = 10, seed = 1234)
BIAR.kalman(y1, y2, t, delta1 = 0, delta2 = 0, zero.mean = "TRUE", niter = 10,
            seed = 1234)
IAR.gamma(y, sT)
IAR.t(y, sT, nu = 3)
}
\arguments{
  \item{y, y1, y2}{The values; BIAR has two series on the same times.}
  \item{sT, t}{The times, in order.}
  \item{delta, delta1, delta2}{Measurement errors: one per value, or one for all. Zero means
    none.}
  \item{include.mean}{If \code{"TRUE"}, the mean is subtracted first.}
  \item{zero.mean}{If \code{"FALSE"}, the mean is subtracted first.}
  \item{standarized}{If \code{"TRUE"} the variance is 1, else that of the values.}
  \item{c}{The variance of the hidden part's noise, relative to the observed part's.}
  \item{nu}{Degrees of freedom, above 2.}
  \item{niter, seed}{Accepted, and without effect.}
}
\value{
  A list of the estimates and the minimum. \code{IAR.loglik}: \code{phi}, \code{loglik}.
  \code{IAR.kalman}: \code{phi}, \code{kalman}. \code{CIAR.kalman} and \code{BIAR.kalman}:
  \code{phiR}, \code{phiI} (for CIAR never negative), \code{ll}. \code{IAR.gamma}: \code{phi},
  \code{mu}, \code{sigma}, \code{ll}. \code{IAR.t}: \code{phi}, \code{sigma}, \code{ll}.

  In the last two phi is at most 0.9999, mu at most \code{mean(y)}, and sigma, a variance, at most
  \code{var(y)} and \code{2 * var(y)} respectively.
}
\seealso{
  \code{\link{IAR.phi.loglik}}, \code{\link{aits_fit}}
}
\examples{
if (aits_available()) {
  set.seed(6714)
  st <- gentime(300)
  y <- IAR.sample(0.9, 300, st)$series
  IAR.loglik(y, st)$phi
}
}
