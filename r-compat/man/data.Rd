\name{clcep}
\alias{clcep}
\alias{eb}
\alias{dscut}
\alias{dmcep}
\alias{agn}
\alias{Planets}
\docType{data}
\title{Example Series}
\description{
  \tabular{lll}{
    \strong{Name} \tab \strong{Object} \tab \strong{Frequency, per day} \cr
    \code{clcep} \tab classical Cepheid \tab 0.060033386 \cr
    \code{eb} \tab eclipsing binary \tab 1.510571586 \cr
    \code{dscut} \tab delta Scuti star \tab 14.88558646 \cr
    \code{dmcep} \tab double-mode Cepheid \tab 0.7410152 and 0.5433353 \cr
    \code{agn} \tab fluxes of the galaxy MCG-6-30-15 \tab \cr
    \code{Planets} \tab residuals of a transit of WASP-6b \tab
  }
}
\usage{
clcep
eb
dscut
dmcep
agn
Planets
}
\format{
  Data frames of time \code{t} in days, value \code{m} and error \code{merr}. \code{Planets} has
  \code{t} in hours and the residual \code{r}.
}
\source{
  The Python package \code{iar} 1.2.9 (MIT licence), by Felipe Elorrieta, Cesar Ojeda, Susana
  Eyheramendy and Wilfredo Palma. \code{agn} is from Lira et al. (2015), and \code{Planets} from
  Jordan et al. (2013).
}
\keyword{datasets}
