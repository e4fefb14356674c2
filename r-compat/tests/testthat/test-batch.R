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
