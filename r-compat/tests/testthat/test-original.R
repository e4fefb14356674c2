test_that("the published example repeats", {
  needs_python()
  set.seed(6714)
  st <- gentime(n = 300)
  y <- IAR.sample(phi = 0.9, n = 300, st)$series
  expect_equal(IAR.loglik(y = y, sT = st)$phi, 0.898135, tolerance = 1e-6)
})

test_that("simulators take R's own numbers, and leave its stream where it would be", {
  needs_python()
  set.seed(1)
  ours <- c(runif(1), gentime(700, 3, distribution = "exponential"), rnorm(1))
  set.seed(1)
  expect_equal(ours, c(runif(1), cumsum(rexp(700, 1 / 3)), rnorm(1)))

  set.seed(2)
  ours <- c(IARt.sample(50, 0, gentime(50, distribution = "uniform"), 3, nu = 3)$y, runif(1))
  set.seed(2)
  runif(50)
  expect_equal(ours, c(rnorm(1), rt(49, 3), runif(1)))
})

test_that("set.seed governs other generators too", {
  needs_python()
  before <- RNGkind("L'Ecuyer-CMRG")
  on.exit(RNGkind(before[1]))
  set.seed(3)
  first <- list(gentime(5), gentime(5))
  set.seed(3)
  expect_identical(list(gentime(5), gentime(5)), first)
  expect_false(identical(first[[1]], first[[2]]))
})

test_that("results have the original's names and shapes", {
  needs_python()
  set.seed(4)
  t <- gentime(40, 15, 2)
  drawn <- BIAR.sample(40, t, 0.7, 0.3)
  y <- drawn$y[1, ]
  expect_equal(shapes(drawn), list(t = 40, y = c(2, 40), Sigma = c(2, 2)))
  expect_equal(dim(CIAR.phi.kalman(c(0.5, 0.1), y, t, rep(0, 40))), c(1, 1))
  expect_identical(IAR.phi.kalman(1, y, rep(0, 40), t), 1e10)
  expect_equal(shapes(IAR.kalman(y, t)), list(phi = 1, kalman = c(1, 1)))
  expect_equal(
    shapes(CIAR.fit(c(0.5, 0.1), y, t)),
    list(
      yhat = c(1, 40), xhat = c(2, 40), Sighat = c(2, 2), Theta = c(2, 1), Lambda = c(1, 1),
      Qt = c(2, 2)
    )
  )
  expect_equal(
    shapes(CIAR.forecast(0.5, 0.1, y, t, n.ahead = 1:3)),
    list(fitted = c(1, 40), forecast = 3, Lambda = 3, Sighat = c(2, 2))
  )
  fit <- BIAR.fit(c(0.7, 0.3), y, drawn$y[2, ], t, rep(0, 40), rep(0, 40))
  expect_equal(fit$innov.var, cov(t(rbind(y1 = y, y2 = drawn$y[2, ]) - fit$fitted)))
})

test_that("fits are minima of their objectives, and leave the random state alone", {
  needs_python()
  set.seed(5)
  t <- gentime(80, 15, 2)
  y <- IARt.sample(80, 0.8, t)$y
  state <- .Random.seed
  fit <- IAR.t(y, t)
  expect_identical(.Random.seed, state)
  expect_lte(fit$ll, optim(c(0.5, 0.5), IAR.phi.t, y = y, sT = t)$value + 1e-8)
  by_r <- optimize(IAR.phi.loglik, c(0, 1), y = y, sT = t)
  expect_equal(unname(IAR.loglik(y, t)), unname(by_r))
})

test_that("harmonicfit agrees with lm", {
  needs_python()
  data(clcep, envir = environment())
  angle <- outer(2 * pi * 0.060033386 * clcep$t, 1:2)
  model <- lm(resid(lm(m ~ t, clcep)) ~ sin(angle) + cos(angle), weights = clcep$merr^-2)
  expect_output(fit <- harmonicfit(clcep, 0.060033386, 2, clcep$merr^-2, TRUE), "Std. Error")
  expect_equal(fit$res, resid(model))
  expect_equal(fit$R2, summary(model)$adj.r.squared)
  expect_equal(harmonicfit(as.matrix(clcep), 0.06), harmonicfit(clcep, 0.06))
})

test_that("plots are ggplot objects, each with its own data", {
  needs_python()
  folds <- list(foldlc(clcep, 0.060033386), foldlc(dscut, 14.88558646))
  expect_s3_class(folds[[1]], "ggplot")
  expect_equal(lapply(folds, function(plot) nrow(ggplot2::layer_data(plot))), list(218, 232))
  expect_named(folds[[1]]$data, c("fold", "m", "merr"))
  tests <- lapply(c(1e-4, 0.5), function(phi) IAR.Test(clcep$m, clcep$t, 0.060033386, phi))
  expect_equal(sapply(tests, function(test) ggplot2::layer_data(test$out, 2)$x), log(c(1e-4, 0.5)))
  plain <- IAR.Test2(as.vector(scale(Planets$r)), Planets$t, 10, 0.1, plot = "FALSE")
  expect_named(plain, c("phi", "norm", "z0", "pvalue", "out"))
  expect_null(plain$out)
})

test_that("bad input is an error that names the argument and the row", {
  needs_python()
  expect_error(IAR.loglik(c(1L, NA, 3L), 1:3), "^y: row 2 .* is missing")
  expect_error(CIAR.kalman(1:4, c(1, 3, 2, 4)), "^t: row 3 .* earlier")
  expect_error(IAR.kalman(1:4, 1:4, zero.mean = NA), "^zero.mean must be")
  expect_error(IAR.loglik(1:4), "\"sT\" is missing")
})

test_that("without Python it says what to install", {
  skip_on_os("windows")
  said <- in_new_r("AITS::gentime(3)", "RETICULATE_PYTHON=/no/such/python")
  expect_match(paste(said, collapse = "\n"), "pip install", fixed = TRUE)
})

test_that("a forked process gets an error, and does not hang", {
  skip_on_os("windows")
  needs_python()
  gentime(3)
  expect_match(parallel::mccollect(parallel::mcparallel(gentime(3)))[[1]], "forked")
})
