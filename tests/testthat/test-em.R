test_that("a monotone pair has the factored likelihood's estimates, worked by hand", {
  # y on x in the four complete rows has the slope 0.8 and the residual variance 0.45.
  fit <- em_normal(data.frame(x = 1:6, y = c(1, 3, 2, 4, NA, NA)), tolerance = 1e-12)
  expect_equal(fit$mean, c(x = 3.5, y = 3.3))
  expect_equal(c(fit$cov), c(1, 0.8, 0.8, 0.64) * 35 / 12 + c(0, 0, 0, 0.45))
  expect_equal(fit$loglik, -3 * log(35 / 12) - 2 * log(0.45) - 5)
  # One less the smaller eigenvalue of the complete rows' share of X'X.
  share <- solve(crossprod(cbind(1, 1:6)), crossprod(cbind(1, 1:4)))
  expect_equal(fit$worst_fraction, 1 - min(eigen(share)$values), tolerance = 1e-3)
  expect_equal(sum(unlist(fit$worst_direction)^2), 1)
})

test_that("complete data give lm()'s fit, and empty rows change nothing", {
  fit <- em_normal(iris, given = ~ Species + Petal.Width)
  by_lm <- lm(as.matrix(iris[1:3]) ~ Species + Petal.Width, iris)
  expect_equal(coef(fit), coef(by_lm))
  expect_equal(fit$cov, crossprod(resid(by_lm)) / 150)
  expect_equal(fit$mean, colMeans(iris[1:3]))
  expect_lt(fit$worst_fraction, 1e-6)
  expect_equal(em_normal(rbind(airquality, NA))[1:4], em_normal(airquality)[1:4])
})

test_that("the likelihood is that of each row's observed cells, for few patterns or many", {
  for (data in list(with_gaps(people(600)[1:3]), with_gaps(mtcars[c(1, 3:7)], share = 0.1))) {
    fit <- em_normal(data)
    row <- function(x) {
      seen <- !is.na(x)
      spread <- fit$cov[seen, seen, drop = FALSE]
      -(log(det(2 * pi * spread)) + mahalanobis(x[seen], fit$mean[seen], spread)) / 2
    }
    expect_equal(c(logLik(fit)), sum(apply(data, 1, row)))
    scaled <- em_normal(as.data.frame(Map(`*`, data, rep_len(c(1e-12, 1e15), ncol(data)))))
    expect_equal(cov2cor(scaled$cov), cov2cor(fit$cov), tolerance = 1e-6)
  }
})

test_that("EM gives the reference likelihoods and worst fraction", {
  hsb <- read.csv(shared_file("data", "hsb_mar.csv"))[-c(3:5)]
  expect_identical(round(c(logLik(em_normal(hsb, given = ~SOCST))), 5), -2785.72136)
  expect_identical(round(em_normal(hsb)$loglik, 5), -2175.425)

  fit <- em_normal(read.table(shared_file("data", "cholesterol.txt"), header = TRUE))
  expect_lt(abs(fit$worst_fraction - 0.46), 0.01)
})

test_that("a likelihood without a maximum gets a ridge, and says why", {
  withr::local_seed(1)
  data <- as.data.frame(matrix(rnorm(600), 200))
  total <- with_gaps(transform(data, total = V1 + V2))
  apart <- transform(data, V2 = replace(V2, 1:100, NA), V3 = replace(V3, 101:200, NA))
  wide <- with_gaps(as.data.frame(matrix(rnorm(600), 20)))
  fits <- lapply(list(total, apart, wide), em_normal)
  expect_true(all(mapply(grepl, c("singular", "V2 and V3", "too few"), lapply(fits, `[[`, "note"))))
  expect_true(all(vapply(fits, function(fit) min(eigen(fit$cov)$values) > 0, NA)))
  expect_equal(fits[[1]]$mean[[4]], sum(fits[[1]]$mean[1:2]), tolerance = 1e-6)
  constant <- em_normal(transform(data, one = hide(rep(7, 200))))
  expect_identical(unname(c(constant$mean[4], constant$cov[4, ])), c(7, 0, 0, 0, 0))
})

test_that("direct likelihood on complete predictors is least squares on the complete rows", {
  data <- with_gaps(people(), "weight")
  fit <- ml_regression(weight ~ age * smokes + region, data)
  by_lm <- lm(weight ~ age * smokes + region, data)
  expect_equal(coef(fit), coef(by_lm))
  expect_equal(vcov(fit), vcov(by_lm) * df.residual(by_lm) / nobs(by_lm), tolerance = 1e-5)
  expect_equal(c(logLik(fit)), c(logLik(by_lm)))
})

test_that("direct likelihood has the curvature of the likelihood itself", {
  data <- as.data.frame(scale(airquality[1:4]))
  fit <- ml_regression(Ozone ~ Solar.R + Wind, data, auxiliary = ~Temp)
  # Each of Solar.R, Ozone and Temp is regressed on Wind and those before it.
  loss <- function(p) {
    back <- solve(rbind(c(1, 0, 0), c(-p[2], 1, 0), c(-p[4:5], 1)))
    means <- cbind(1, data$Wind) %*% cbind(p[6:7], p[c(1, 3)], p[8:9]) %*% t(back)
    spread <- back %*% diag(exp(p[10:12])) %*% t(back)
    errors <- as.matrix(data[c("Solar.R", "Ozone", "Temp")]) - means
    pattern <- function(rows) {
      seen <- !is.na(errors[rows[1], ])
      own <- spread[seen, seen, drop = FALSE]
      sum(log(det(own)) + mahalanobis(errors[rows, seen, drop = FALSE], FALSE, own)) / 2
    }
    sum(vapply(split(1:153, is.na(errors) %*% c(1, 2, 4)), pattern, 0))
  }
  direct <- optim(
    numeric(12),
    loss,
    method = "BFGS",
    hessian = TRUE,
    control = list(reltol = 1e-14, fnscale = 153)
  )
  expect_equal(unname(coef(fit)), direct$par[1:3], tolerance = 1e-4)
  expect_equal(unname(vcov(fit)), solve(direct$hessian)[1:3, 1:3], tolerance = 1e-4)
  expect_equal(sigma(fit), exp(direct$par[11] / 2), tolerance = 1e-4)
})

test_that("both print, and refuse by name", {
  expect_snapshot(em_normal(airquality[1:3], given = ~Wind))
  expect_snapshot(ml_regression(Ozone ~ Solar.R + Wind, airquality))
  expect_refusal(em_normal(airquality, given = ~Ozone), "formula")
  expect_refusal(em_normal(transform(airquality, Wind = Wind / 0)), "columns")
  expect_refusal(em_normal(airquality[3], given = ~Wind), "data")
  expect_refusal(ml_regression(Ozone ~ Wind + I(2 * Wind), airquality), "formula")
  expect_refusal(ml_regression(Ozone ~ Solar.R + I(2 * Solar.R), airquality), "formula")
  expect_refusal(ml_regression(Species ~ ., iris), "formula")
  expect_warning(em_normal(airquality, maxit = 3), class = "lacuna_warning_em")
})
