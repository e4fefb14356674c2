\name{CIAR.fit}
\alias{CIAR.fit}
\alias{CIAR.forecast}
\alias{BIAR.fit}
\title{Predictions and Forecasts}
\description{
  One-step predictions at given parameters, and forecasts of a CIAR series of unit variance.
}
\usage{
CIAR.fit(x, y, t, standarized = "TRUE", c = 1)
CIAR.forecast(phi.R, phi.I, y1, st, n.ahead = 1)
BIAR.fit(x, y1, y2, t, yerr1, yerr2, zero.mean = "TRUE")
}
\arguments{
  \item{x}{\code{c(phi.R, phi.I)}.}
  \item{phi.R, phi.I}{The real and imaginary parts of phi.}
  \item{y, y1, y2}{The values; BIAR has two series on the same times.}
  \item{t, st}{The times, in order.}
  \item{yerr1, yerr2}{Measurement errors: one per value, or one for all. Zero means none.}
  \item{n.ahead}{One or more time offsets past the last point.}
  \item{zero.mean}{If \code{"FALSE"}, the mean is subtracted first, and not added back.}
  \item{standarized}{If \code{"TRUE"} the variance is 1, else that of the values.}
  \item{c}{The variance of the hidden part's noise, relative to the observed part's.}
}
\value{
  \code{CIAR.fit}: predictions of the values, \code{yhat}, and of the state, \code{xhat}; the last
  state's covariance \code{Sighat}; and the last step's \code{Theta}, \code{Lambda} and \code{Qt}.

  \code{CIAR.forecast}: \code{fitted}; the conditional means \code{forecast} and variances
  \code{Lambda}; and the state's covariance at the last offset, \code{Sighat}.

  \code{BIAR.fit}: the innovations' correlation \code{rho} and covariance \code{innov.var}, and
  the predictions \code{fitted} and \code{fitted.state}.
}
\seealso{
  \code{\link{CIAR.kalman}}
}
\examples{
if (aits_available()) {
  y <- as.vector(scale(agn$m))
  CIAR.forecast(0.986, 0, y, agn$t, n.ahead = c(1, 10))$forecast
}
}
