\name{IAR.phi.loglik}
\alias{IAR.phi.loglik}
\alias{IAR.phi.kalman}
\alias{CIAR.phi.kalman}
\alias{BIAR.phi.kalman}
\alias{IAR.phi.gamma}
\alias{IAR.phi.t}
\title{Objectives of the Fits}
\description{
  The functions that the fits minimise. \code{IAR.phi.loglik}, \code{IAR.phi.gamma} and
  \code{IAR.phi.t} are negative log-likelihoods. The Kalman ones sum the deviance of all points
  but the last, and divide it by n or, for BIAR, by 2.
}
\usage{
IAR.phi.loglik(x, y, sT, delta = 0, include.mean = "FALSE",
               standarized = "TRUE")
IAR.phi.kalman(x, y, yerr, t, zero.mean = "TRUE", standarized = "TRUE")
CIAR.phi.kalman(x, y, t, yerr, zero.mean = "TRUE", standarized = "TRUE",
                c = 1)
BIAR.phi.kalman(x, y1, y2, t, yerr1, yerr2, zero.mean = "TRUE")
IAR.phi.gamma(x, y, sT)
IAR.phi.t(x, y, sT, nu = 3)
}
\arguments{
  \item{x}{The parameters: phi for IAR; \code{c(phi.R, phi.I)} for CIAR and BIAR; \code{c(phi, mu,
    sigma)} for IAR-Gamma; \code{c(phi, sigma)} for IAR-t. Sigma is a variance.}
  \item{y, y1, y2}{The values; BIAR has two series on the same times.}
  \item{sT, t}{The times, in order.}
  \item{delta, yerr, yerr1, yerr2}{Measurement errors: one per value, or one for all. Zero means
    none.}
  \item{include.mean}{If \code{"TRUE"}, the mean is subtracted first.}
  \item{zero.mean}{If \code{"FALSE"}, the mean is subtracted first.}
  \item{standarized}{If \code{"TRUE"} the variance is 1, else that of the values.}
  \item{c}{The variance of the hidden part's noise, relative to the observed part's.}
  \item{nu}{Degrees of freedom, above 2.}
}
\value{
  One number, as a 1 x 1 matrix from \code{IAR.phi.kalman} and \code{CIAR.phi.kalman}. Outside the
  range of the parameters it is 1e10 for the Kalman functions and NaN for the others.
}
\seealso{
  \code{\link{IAR.loglik}}
}
\examples{
if (aits_available()) {
  IAR.phi.loglik(0.98, as.vector(scale(agn$m)), agn$t)
}
}
