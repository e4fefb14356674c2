\name{gentime}
\alias{gentime}
\title{Irregular Observation Times}
\description{
  Times whose gaps are drawn from a mixture of two exponentials, or from another law.
}
\usage{
gentime(n, lambda1 = 130, lambda2 = 6.5, p1 = 0.15, p2 = 0.85, distribution = "expmixture", a = 0,
        b = 1)
}
\arguments{
  \item{n}{The number of points.}
  \item{lambda1, lambda2}{The mean gap of each kind.}
  \item{p1, p2}{The probability of each kind.}
  \item{distribution}{\code{"expmixture"}; \code{"uniform"} from \code{a} to \code{b};
    \code{"exponential"} with mean \code{lambda1}; or \code{"gamma"} with shape \code{a} and scale
    \code{b}.}
  \item{a, b}{See \code{distribution}.}
}
\value{
  The cumulative sum of the gaps.
}
\seealso{
  \code{\link{IAR.sample}}
}
\examples{
if (aits_available()) {
  set.seed(6714)
  gentime(5)
}
}
