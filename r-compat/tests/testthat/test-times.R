in_units <- function(days, units) {
  duration <- as.difftime(days, units = "days")
  units(duration) <- units
  duration
}

test_that("a difftime in any unit, or a date, gives the results of plain days", {
  needs_python()
  days <- agn$t - agn$t[1]
  y <- as.double(scale(agn$m))
  clock <- as.POSIXct(days * 86400, origin = "1970-01-01", tz = "UTC")
  times <- c(
    lapply(c("secs", "mins", "hours", "days", "weeks"), in_units, days = days),
    list(clock, as.POSIXlt(clock), structure(days, class = "Date"))
  )
  plain <- data.frame(t = days, m = y, merr = 0.1)
  for (time in times) {
    frame <- plain
    frame$t <- time
    expect_equal(IAR.loglik(y, time)$phi, IAR.loglik(y, days)$phi, tolerance = 1e-6)
    expect_equal(harmonicfit(frame, 0.01)$res, harmonicfit(plain, 0.01)$res, tolerance = 1e-6)
    expect_equal(aits_fit(frame)$tau, aits_fit(plain)$tau, tolerance = 1e-4)
  }
})

test_that("an option may be a difftime", {
  needs_python()
  expect_equal(aits_fit(agn, tau = in_units(2, "hours"))$tau, 2)
  ahead <- function(days) CIAR.forecast(0.9, 0.1, agn$m, agn$t, n.ahead = days)$forecast
  expect_equal(ahead(in_units(3, "mins")), ahead(3))
})
