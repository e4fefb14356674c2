# The functions of iAR 0.1.0, and the thesis' CIAR.Test.

gentime <- function(n, lambda1 = 130, lambda2 = 6.5, p1 = 0.15, p2 = 0.85,
                    distribution = "expmixture", a = 0, b = 1) {
  times <- delegate("gentime", random = TRUE)
  as.double(times)
}

harmonicfit <- function(file, f1, nham = 4, weights = NULL, print = FALSE, remove_trend = TRUE) {
  delegate("harmonicfit")
}

foldlc <- function(file, f1) {
  cycles <- delegate("foldlc")
  fold_plot(list2DF(cycles))
}

IAR.phi.loglik <- function(x, y, sT, delta = 0, include.mean = "FALSE", standarized = "TRUE") {
  delegate("IAR.phi.loglik")
}

IAR.phi.kalman <- function(x, y, yerr, t, zero.mean = "TRUE", standarized = "TRUE") {
  value <- delegate("IAR.phi.kalman")
  as_deviance(value)
}

CIAR.phi.kalman <- function(x, y, t, yerr, zero.mean = "TRUE", standarized = "TRUE", c = 1) {
  value <- delegate("CIAR.phi.kalman")
  as_deviance(value)
}

# The original gives a 1 x 1 matrix, except for the value that marks phi as out of range.
as_deviance <- function(value) if (identical(value, 1e10)) value else matrix(value)

BIAR.phi.kalman <- function(x, y1, y2, t, yerr1, yerr2, zero.mean = "TRUE") {
  delegate("BIAR.phi.kalman")
}

IAR.phi.gamma <- function(x, y, sT) delegate("IAR.phi.gamma")

IAR.phi.t <- function(x, y, sT, nu = 3) delegate("IAR.phi.t")

IAR.loglik <- function(y, sT, delta = 0, include.mean = "FALSE", standarized = "TRUE") {
  delegate("IAR.loglik")
}

IAR.kalman <- function(y, sT, delta = 0, zero.mean = "TRUE", standarized = "TRUE") {
  delegate("IAR.kalman")
}

CIAR.kalman <- function(y, t, delta = 0, zero.mean = "TRUE", standarized = "TRUE", c = 1,
                        niter = 10, seed = 1234) {
  delegate("CIAR.kalman")
}

BIAR.kalman <- function(y1, y2, t, delta1 = 0, delta2 = 0, zero.mean = "TRUE", niter = 10,
                        seed = 1234) {
  delegate("BIAR.kalman")
}

IAR.gamma <- function(y, sT) delegate("IAR.gamma")

IAR.t <- function(y, sT, nu = 3) delegate("IAR.t")

CIAR.fit <- function(x, y, t, standarized = "TRUE", c = 1) delegate("CIAR.fit")

CIAR.forecast <- function(phi.R, phi.I, y1, st, n.ahead = 1) delegate("CIAR.forecast")

BIAR.fit <- function(x, y1, y2, t, yerr1, yerr2, zero.mean = "TRUE") delegate("BIAR.fit")

IAR.Test <- function(y, sT, f, phi, plot = "TRUE", xlim = c(-1, 0)) {
  result <- delegate("IAR.Test")
  with_null_plot(result, xlim)
}

CIAR.Test <- function(y, sT, f, phi, plot = "TRUE", xlim = c(-1, 0)) {
  result <- delegate("CIAR.Test")
  with_null_plot(result, xlim)
}

IAR.Test2 <- function(y, sT, iter = 100, phi, plot = "TRUE", xlim = c(-1, 0)) {
  result <- delegate("IAR.Test2", random = TRUE)
  with_null_plot(result, xlim)
}

IAR.sample <- function(phi, n = 100, sT) delegate("IAR.sample", random = TRUE)

IARg.sample <- function(n, phi, st, sigma2 = 1, mu = 1) delegate("IARg.sample", random = TRUE)

IARt.sample <- function(n, phi, st, sigma2 = 1, nu = 3) delegate("IARt.sample", random = TRUE)

CIAR.sample <- function(n, sT, phi.R, phi.I, rho = 0, c = 1) delegate("CIAR.sample", random = TRUE)

BIAR.sample <- function(n, sT, phi.R, phi.I, delta1 = 0, delta2 = 0, rho = 0) {
  delegate("BIAR.sample", random = TRUE)
}
