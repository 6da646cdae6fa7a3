# Designs for augmentation, users' functions, carrying on, and the methods that are known to fail.

augmented <- function(scenario, name) {
  column <- scenario[[2]]
  at_two_rates(
    paste("augmented,", scenario[[1]]),
    name,
    scenario[[3]],
    column,
    setdiff(c("x", "y"), column),
    scenario[[4]],
    scenario[[5]],
    by_logit(all_of(column) ~ ., augment = TRUE)
  )
}

# Nobody outside the exposed half has the event.
separated <- function() {
  add(data.frame(x = rnorm(400), exposed = runif(400) < 0.5), y = exposed & runif(400) < plogis(x))
}

augmented_designs <- c(
  unlist(Map(augmented, scenarios[5:10], c("outcome", "covariate")), recursive = FALSE),
  at_two_rates(
    "augmented, binary",
    "perfect prediction: share",
    separated,
    "y",
    "x",
    function(d) least_squares(d$y),
    c(mean = 0.25),
    by_logit(y ~ ., augment = TRUE)
  )
)

resampled_line <- function(y, x, new) {
  rows <- sample(length(y), replace = TRUE)
  fit <- .lm.fit(cbind(1, x$x, x$z)[rows, ], y[rows])
  drop(cbind(1, new$x, new$z) %*% fit$coefficients) + sample(fit$residuals, nrow(new), TRUE)
}

in_two_goes <- function(data, m, ...) {
  impute_more(impute(data, m = m / 2, maxit = 2, ...), m = m / 2, maxit = 3, threads = 1)
}

# The first half trains, and the second is new.
new_half <- function(data, ...) impute_new(impute(data[1:150, ], ...), data[151:300, ], threads = 1)

# The new rows' mean has no sampling error, so its interval is a predictive one.
new_mean_error <- function(d) quick_fit(c(error = mean(d$y - d$truth)), matrix(1e-12), Inf)

only_y <- function(data, ...) impute(data, where = cbind(x = logical(nrow(data))), ...)

carrying_designs <- list(
  design(
    "function",
    "a resampled regression, 40% MAR",
    linear_data,
    mechanism("y", "x", 0.4, TRUE),
    linear_fit,
    slopes,
    by_function(y ~ ., resampled_line)
  ),
  design(
    "impute_more",
    "chains and sweeps added, two columns 30% MAR",
    linear_data,
    hide_all(c("x", "y"), "z", 0.3),
    linear_fit,
    slopes,
    run = in_two_goes
  ),
  design(
    "impute_new",
    "the new rows' mean, two columns 30% MAR",
    function() add(linear_data(), truth = y),
    hide_all(c("x", "y"), "z", 0.3),
    new_mean_error,
    c(error = 0),
    leave(truth),
    run = new_half
  ),
  design(
    "where",
    "one of two columns filled, 30% MAR",
    linear_data,
    hide_all(c("x", "y"), "z", 0.3),
    function(d) least_squares(d$y, z = d$z),
    c(mean = 0, z = 0.45),
    run = only_y
  )
)

improper <- function(method, rule) {
  hide <- mechanism("y", "x", 0.4, TRUE)
  design(method, "outcome, 40% MAR", linear_data, hide, linear_fit, slopes, rule, judged = FALSE)
}

other_designs <- c(
  augmented_designs,
  carrying_designs,
  list(
    improper("classic matching", by_pmm(y ~ ., classic = TRUE, donors = 5)),
    improper("mean", by_mean(y ~ 1)),
    improper("prediction", by_mean(y ~ .)),
    improper("stochastic regression", by_mean(y ~ ., noise = TRUE))
  )
)
