\name{harmonicfit}
\alias{harmonicfit}
\alias{foldlc}
\title{Harmonic Fits and Folds}
\description{
  \code{harmonicfit} removes a straight line, then fits a constant and harmonics by least squares.
  \code{foldlc} plots two cycles.
}
\usage{
harmonicfit(file, f1, nham = 4, weights = NULL, print = FALSE, remove_trend = TRUE)
foldlc(file, f1)
}
\arguments{
  \item{file}{A data frame or matrix whose first columns are time, value and error.}
  \item{f1}{The frequency.}
  \item{nham}{The number of harmonics.}
  \item{weights}{Weights on the squared residuals.}
  \item{print}{Whether to show the regression table.}
  \item{remove_trend}{Whether to remove the line.}
}
\value{
  \code{harmonicfit}: a list of the residuals \code{res}, their times \code{t}, the adjusted
  \code{R2}, and \code{MSE}.

  \code{foldlc}: a ggplot whose data are \code{fold}, \code{m} and \code{merr}.
}
\seealso{
  \code{\link{IAR.Test}}
}
\examples{
if (aits_available()) {
  harmonicfit(clcep, 0.060033386)$R2
  foldlc(clcep, 0.060033386)
}
}
