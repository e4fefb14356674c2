\name{IAR.sample}
\alias{IAR.sample}
\alias{IARg.sample}
\alias{IARt.sample}
\alias{CIAR.sample}
\alias{BIAR.sample}
\title{Simulated Series}
\description{
  \code{set.seed} governs these. With R's default generators they give the numbers of iAR 0.1.0,
  and leave the stream where it would.
}
\usage{
IAR.sample(phi, n = 100, sT)
IARg.sample(n, phi, st, sigma2 = 1, mu = 1)
IARt.sample(n, phi, st, sigma2 = 1, nu = 3)
CIAR.sample(n, sT, phi.R, phi.I, rho = 0, c = 1)
BIAR.sample(n, sT, phi.R, phi.I, delta1 = 0, delta2 = 0, rho = 0)
}
\arguments{
  \item{n}{The number of points, which are at the first \code{n} times.}
  \item{sT, st}{The times, in order.}
  \item{phi}{The correlation after one unit of time.}
  \item{phi.R, phi.I}{The real and imaginary parts of phi.}
  \item{sigma2}{The variance of a step across a long gap.}
  \item{mu}{What IAR-Gamma adds at every step.}
  \item{nu}{Degrees of freedom, above 2.}
  \item{rho}{The correlation of the two parts' shocks.}
  \item{c}{The variance of the hidden part's noise, relative to the observed part's.}
  \item{delta1, delta2}{Measurement errors: one per value, or one for all. Zero means none.}
}
\value{
  A list. \code{IAR.sample}: \code{series}, \code{times}. \code{IARg.sample} and
  \code{IARt.sample}: \code{y}, \code{st}. \code{CIAR.sample} and \code{BIAR.sample}: \code{t},
  \code{y} (for BIAR, two rows) and the shocks' covariance \code{Sigma}.
}
\seealso{
  \code{\link{gentime}}
}
\examples{
if (aits_available()) {
  set.seed(6714)
  CIAR.sample(5, gentime(5), phi.R = -0.9, phi.I = 0)$y
}
}
