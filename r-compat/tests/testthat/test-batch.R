test_that("a long data frame gives a row per object, with its id untouched", {
  needs_python()
  stars <- rbind(cbind(id = "007", agn), cbind(id = "eb", eb), cbind(id = "short", eb[1:2, ]))
  stars$m[240] <- NA
  table <- aits_fit(stars[c(1, sample(2:nrow(stars))), ])
  rownames(table) <- table$id
  expect_equal(table$id[1], "007")
  expect_equal(table[c("007", "eb", "short"), "n_dropped"], c(0, 1, 0))
  expect_match(table["short", "status"], "fewer than")
  expect_equal(table["007", "tau"], aits_fit(agn)$tau, tolerance = 1e-4)

  stars$id <- factor(stars$id)
  expect_identical(aits_fit(stars, sigma = 1)$id, unique(stars$id))
})

test_that("columns can be named, and mistakes are errors", {
  needs_python()
  renamed <- stats::setNames(agn, c("when", "light", "merr"))
  expect_error(aits_fit(renamed), "no time column")
  named <- aits_fit(renamed, columns = c(time = "when", mag = "light", magerr = "merr"))
  expect_equal(named, aits_fit(agn))
  expect_error(aits_fit(agn, "arma"), "model must be one of")
})

test_that("series under an unusual id are never pooled silently", {
  needs_python()
  set.seed(1)
  series <- lapply(1:200, function(k) data.frame(k, time = sort(runif(20, 0, 100)), mag = rnorm(20)))
  for (name in c("rep", "sim")) {
    table <- stats::setNames(do.call(rbind, series), c(name, "time", "mag"))
    expect_error(aits_fit(table), 'columns = c(id = "NAME")', fixed = TRUE)
    expect_equal(aits_fit(table, columns = c(id = name))$id, 1:200)
  }
})

test_that("white noise beyond the errors is fitted unless it is refused", {
  needs_python()
  set.seed(2)
  time <- rep(1:100 * 5, each = 4) + 0:3 / 100
  star <- data.frame(time, mag = IAR.sample(0.97, 400, time)$series + rnorm(400, 0, 0.4), magerr = 0.1)
  expect_equal(aits_fit(star)$jitter, sqrt(0.4^2 - 0.1^2), tolerance = 0.15)
  expect_gt(aits_fit(star)$tau, 10 * aits_fit(star, jitter = FALSE)$tau)
})

test_that("kept columns come back with their types, beside the time system", {
  needs_python()
  about <- data.frame(ra = c(10.123456789, NA), field = factor(c("b", "a")), tau = as.Date(1:2, "2020-01-01"))
  stars <- data.frame(id = rep(c(9, 4), 100), hjd = agn$t[1:200], mag = eb$m[1:200], about)
  stars$ra[1] <- NA
  table <- aits_fit(stars, keep = names(about))
  expect_equal(table$id, c(9, 4))
  expect_identical(unname(as.list(table[c("ra", "field", "tau_input")])), unname(as.list(about)))
  expect_equal(table$tau, aits_fit(stars)$tau)
  expect_equal(attr(table, "time_system"), "heliocentric")
  expect_error(aits_fit(stars, keep = "dec"), "no column 'dec' to keep")
})
