\name{IAR.Test}
\alias{IAR.Test}
\alias{IAR.Test2}
\alias{CIAR.Test}
\title{Tests of a Period and of Correlation}
\description{
  \code{IAR.Test} compares ln phi with its estimates from the residuals of harmonic fits at 38
  wrong frequencies; a small p-value supports \code{f}. \code{CIAR.Test} does so with the size of
  \code{phiR}. \code{IAR.Test2} compares it with the estimates from shuffled values; correlation
  shows as a p-value near 1.
}
\usage{
IAR.Test(y, sT, f, phi, plot = "TRUE", xlim = c(-1, 0))
IAR.Test2(y, sT, iter = 100, phi, plot = "TRUE", xlim = c(-1, 0))
CIAR.Test(y, sT, f, phi, plot = "TRUE", xlim = c(-1, 0))
}
\arguments{
  \item{y}{The light curve or, for \code{IAR.Test2}, standardised values.}
  \item{sT}{The times, in order.}
  \item{f}{The frequency to test.}
  \item{phi}{The estimate to compare: from the residuals at \code{f} or, for \code{IAR.Test2},
    from \code{y}.}
  \item{iter}{The number of shuffles.}
  \item{plot}{Whether to make a plot.}
  \item{xlim}{Its limits. The default ones widen to hold everything.}
}
\value{
  A list of \code{phi}; \code{norm}, the mean and standard deviation of the logarithms of the
  estimates; \code{z0}, the logarithm of phi; \code{pvalue}, the lower normal tail; and
  \code{out}, a ggplot or \code{NULL}.
}
\seealso{
  \code{\link{harmonicfit}}, \code{\link{IAR.loglik}}
}
\examples{
if (aits_available()) {
  f <- 0.060033386
  residuals <- harmonicfit(clcep, f)$res
  phi <- IAR.loglik(residuals / sd(residuals), clcep$t)$phi
  IAR.Test(clcep$m, clcep$t, f, phi)$pvalue
}
}
