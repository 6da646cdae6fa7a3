test_that("matching keeps the share of a pile of zeros", {
  withr::local_seed(1)
  x <- rnorm(4000)
  y <- rbinom(4000, 1, 0.5) * exp(0.5 * x + rnorm(4000, 0, 0.5))
  imp <- impute(data.frame(x, y = replace(y, runif(4000) < plogis(x), NA)), seed = 1)
  expect_equal(mean(imputed(imp, "y") == 0), 0.5, tolerance = 0.06)
})

test_that("tied donors are all used, and only by their own group", {
  data <- data.frame(arm = gl(2, 200), y = c(1:200, 1001:1200))
  data <- with_gaps(data, "y", share = 0.5)
  cells <- as.matrix(impute(data, seed = 1)$imp$y)
  expect_identical(unname(cells > 1000), matrix(data$arm[is.na(data$y)] == "2", 200, 20))
  expect_gt(length(unique(c(cells))), 190)
})

test_that("sparse donors do not flatten a relation", {
  x <- seq(0, 10, by = 0.05)
  # Few donors have x above 7, but their values occur lower down in another group.
  data <- data.frame(x = c(x, x), group = rep(0:1, each = 201), y = c(x, x + 20))
  data$y[x > 7 & x < 10 & data$group == 0] <- NA
  data <- rbind(data, data.frame(x = x - 20, group = 1, y = x))
  imp <- impute(data, m = 2, seed = 1)
  expect_equal(imp$imp$y[[1]], data$x[is.na(data$y)], tolerance = 1e-6)
})

test_that("classic matching takes one of the nearest donors as it is", {
  data <- data.frame(x = c(1:50, 10.2, 80), y = c(2 * (1:50), NA, NA))
  cells <- impute(data, by_pmm(y ~ x, classic = TRUE, donors = 3), m = 60, seed = 1)$imp$y
  expect_setequal(unlist(cells[1, ]), c(18, 20, 22))
  expect_setequal(unlist(cells[2, ]), c(96, 98, 100))
})

test_that("many idle predictors do not weaken a real one", {
  withr::local_seed(1)
  slopes <- replicate(60, {
    data <- data.frame(x = rnorm(300), matrix(rnorm(300 * 25), 300))
    data$y <- hide(0.5 * data$x + rnorm(300), 0.5)
    done <- complete(impute(data, m = 5), "long")
    gaps <- rep(is.na(data$y), 5)
    cov(done$y[gaps], done$x[gaps]) / var(done$x[gaps])
  })
  expect_equal(mean(slopes), 0.5, tolerance = 0.08)
})

test_that("matching takes ordered and two-valued columns", {
  data <- with_gaps(people())
  imp <- impute(data, by_pmm(c(smokes, health) ~ .), m = 2, seed = 1)
  expect_filled(imp, data)
  expect_identical(imp$method[c("smokes", "health")], c(smokes = "pmm", health = "pmm"))
})

test_that("columns that are seldom seen together are related as closely as by normal draws", {
  withr::local_seed(1)
  apart <- function(seed) {
    data <- data.frame(x = rnorm(1000))
    data$y <- 0.7 * data$x + sqrt(0.51) * rnorm(1000)
    data$x[1:470] <- NA
    data$y[531:1000] <- NA
    slope <- function(...) coef(pool_glm(impute(data, ..., maxit = 30, seed = seed), y ~ x))[[2]]
    slope() - slope(by_normal(. ~ .))
  }
  # The slope's own standard error is 0.065.
  expect_lt(sd(vapply(1:40, apart, 0)), 0.5 * 0.065)
})
