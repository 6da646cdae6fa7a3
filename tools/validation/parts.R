# The parts from which the simulation study's designs are made.

# A design's `make()` gives complete data, `hide()` deletes values, `analyse()` fits
# the model of interest, and `truth` names the terms that are judged, or is a function that does.
# `rules` are arguments for impute(). `run` stands in for impute(), and is `NULL` where the
# analysis takes the incomplete data. Only a design that is `judged` is held to the limits.
design <- function(
  method,
  name,
  make,
  hide,
  analyse,
  truth,
  rules = NULL,
  run = impute,
  judged = TRUE
) {
  mget(names(formals()))
}

# Analyses ----------------------------------------------------------------------
# They skip lm() and glm(), whose formula handling would take most of the time.

quick_fit <- function(estimate, covariance, df) {
  structure(list(estimate = estimate, covariance = covariance, df = df), class = "quick_fit")
}
.S3method("coef", "quick_fit", function(object, ...) object$estimate)
.S3method("vcov", "quick_fit", function(object, ...) object$covariance)
.S3method("nobs", "quick_fit", function(object, ...) NA)

least_squares <- function(y, ...) {
  x <- cbind(mean = rep(1, length(y)), ...)
  inverse <- solve(crossprod(x))
  estimate <- drop(inverse %*% crossprod(x, y))
  df <- nrow(x) - ncol(x)
  quick_fit(estimate, inverse * sum((y - x %*% estimate)^2) / df, df)
}

# With the sandwich variance of a survey regression.
weighted_squares <- function(y, w, ...) {
  x <- cbind(mean = rep(1, length(y)), ...)
  inverse <- solve(crossprod(x * w, x))
  estimate <- drop(inverse %*% crossprod(x * w, y))
  scores <- x * drop(w * (y - x %*% estimate))
  quick_fit(estimate, inverse %*% crossprod(scores) %*% inverse, nrow(x) - ncol(x))
}

# Poisson regression with the sandwich variance, which allows for overdispersion.
log_linear <- function(y, exposure = 1, ...) {
  x <- cbind(intercept = 1, ...)
  estimate <- c(log(mean(y) / mean(exposure)), numeric(ncol(x) - 1))
  for (step in 1:8) {
    mean <- exposure * exp(drop(x %*% estimate))
    inverse <- solve(crossprod(x * sqrt(mean)))
    estimate <- estimate + drop(inverse %*% crossprod(x, y - mean))
  }
  quick_fit(estimate, inverse %*% crossprod(x * (y - mean)) %*% inverse, nrow(x) - ncol(x))
}

logistic <- function(y, ...) {
  x <- cbind(intercept = 1, ...)
  estimate <- numeric(ncol(x))
  for (step in 1:7) {
    p <- plogis(drop(x %*% estimate))
    inverse <- solve(crossprod(x * sqrt(p * (1 - p))))
    estimate <- estimate + drop(inverse %*% crossprod(x, y - p))
  }
  quick_fit(estimate, inverse, Inf)
}

# Data --------------------------------------------------------------------------

draw_class <- function(logits) {
  factor(max.col(logits - log(rexp(length(logits)))), seq_len(ncol(logits)))
}

draw_grade <- function(eta, cuts = c(-1.5, 0, 1)) {
  ordered(findInterval(eta + rlogis(length(eta)), cuts), 0:length(cuts))
}

predictors <- function(n) {
  z <- rnorm(n)
  data.frame(x = 0.3 * z + sqrt(0.91) * rnorm(n), z = z)
}

add <- function(data, ...) {
  for (change in Map(list, ...names(), as.list(substitute(list(...)))[-1])) {
    data[[change[[1]]]] <- eval(change[[2]], data, parent.frame())
  }
  data
}

normal_mean <- function(f) {
  integrate(function(x) f(x) * dnorm(x), -8, 8)$value
}

# Deletes `column` with the probability that `chance` gives for the data.
hiding <- function(column, chance) {
  chance <- substitute(chance)
  env <- parent.frame()
  function(data) {
    data[[column]][runif(nrow(data)) < eval(chance, data, env)] <- NA
    data
  }
}

# Completely at random, or by 0.7 log odds for each SD of `driver`.
mechanism <- function(column, driver, rate, at_random) {
  slope <- if (at_random) 0.7 else 0
  excess <- function(a) normal_mean(function(x) plogis(a + slope * x)) - rate
  intercept <- uniroot(excess, c(-5, 5))$root
  hiding(column, plogis(intercept + slope * drop(scale(get(driver)))))
}
