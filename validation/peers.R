# Times one function of iAR 1.2.0 on the curves in a CSV file.
# Arguments: function, CSV, library folder. Prints seconds, then one objective per curve.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(iAR, lib.loc = c(arguments[3], .libPaths())))
stopifnot(packageVersion("iAR") == "1.2.0")
table <- read.csv(arguments[2])
curves <- lapply(split(table, table$id), as.list)
fit <- switch(arguments[1],
  IARloglik = function(curve) IARloglik(y = curve$mag, st = curve$time)$loglik,
  IARkalman = function(curve) IARkalman(y = curve$mag, st = curve$time, delta = curve$magerr)$kalman,
  CIARkalman = function(curve) CIARkalman(y = curve$mag, t = curve$time)$ll,
  IARgamma = function(curve) IARgamma(y = curve$mag, st = curve$time)$ll
)
set.seed(1)
invisible(fit(curves[[1]]))
seconds <- Inf
for (run in 1:4) {
  seconds <- min(seconds, system.time(objective <- vapply(curves, fit, 0))[["elapsed"]])
}
cat(format(c(seconds, objective), digits = 17), sep = "\n")
