# Designs for inverse probability weights.

# 800 subjects at four visits. `outcome` takes the linear predictor, and correlated normal errors.
panel <- function(outcome) {
  function() {
    data <- data.frame(id = rep(1:800, each = 4), time = 0:3, arm = rep(0:1, each = 4))
    errors <- sqrt(0.5) * (rnorm(800)[data$id] + rnorm(3200))
    add(data, y = outcome(0.2 * time - 0.2 * arm * time, errors))
  }
}

# Those who did badly at one visit are likelier to leave by the next. Nearly half do.
dropping <- function(data) {
  last <- scale(matrix(data$y, ncol = 4, byrow = TRUE))[, 1:3]
  stays <- runif(length(last)) < plogis(1.6 - 0.6 * last)
  data$y[!c(apply(cbind(TRUE, stays), 1, cumprod))] <- NA
  data
}

panels <- list(
  gaussian = panel(`+`),
  binomial = panel(function(eta, errors) +(qlogis(pnorm(errors)) < eta)),
  poisson = panel(function(eta, errors) qpois(pnorm(errors), exp(eta)))
)

by_gee <- function(family, corstr, per = "observation", ..., name = "weighted GEE") {
  analyse <- function(d) {
    staying <- y ~ factor(time) * previous(y)
    w <- if (!is.null(per)) dropout_weights(d, staying, id, time, per = per, ...)
    weighted_gee(y ~ time * arm, d, id, time, w, family, corstr)
  }
  label <- toString(c(family, corstr, sprintf("per %s", per), ...names()))
  truth <- c(time = 0.2, `time:arm` = -0.2)
  design(
    name,
    label,
    panels[[family]],
    dropping,
    analyse,
    truth,
    run = NULL,
    judged = !is.null(per)
  )
}

by_response <- function(name, make, formula, ...) {
  analyse <- function(d) weighted_glm(y ~ z, d, response_weights(d, formula, ...))
  truth <- c(`(Intercept)` = 0, z = 0.3)
  design(
    "response weights",
    name,
    make,
    mechanism("y", "x", 0.35, TRUE),
    analyse,
    truth,
    run = NULL
  )
}

# A quarter of those seen at the third visit miss the second, which is imputed before weighting.
skipping <- function(data) {
  data <- dropping(data)
  returned <- which(data$time == 2 & !is.na(data$y))
  data$y[returned[runif(length(returned)) < 0.25] - 1] <- NA
  data
}

by_imputed_gee <- design(
  "weighted GEE",
  "skipped visits imputed first",
  panels$gaussian,
  skipping,
  function(d) {
    w <- dropout_weights(d, y ~ factor(time) * previous(y), id, time)
    fit <- weighted_gee(y ~ time * arm, d, id, time, w)
    quick_fit(coef(fit), vcov(fit), Inf)
  },
  c(time = 0.2, `time:arm` = -0.2),
  run = function(data, ...) impute_intermittent(data, y ~ arm, id, time, ...)
)

surveyed <- function(x) {
  function() add(data.frame(x = x(1000), z = rnorm(1000)), y = line(x) + 0.3 * z)
}

weight_designs <- c(
  Map(by_gee, "gaussian", c("independence", "exchangeable", "ar1", "unstructured")),
  list(
    by_gee("binomial", "exchangeable"),
    by_gee("poisson", "ar1"),
    by_gee("gaussian", "exchangeable", "subject"),
    by_gee("gaussian", "exchangeable", stabilise = TRUE),
    by_imputed_gee,
    by_gee("gaussian", "independence", NULL, name = "plain GEE"),
    by_gee("gaussian", "ar1", NULL, name = "plain GEE"),
    by_response("logistic, 35% MAR", surveyed(rnorm), y ~ x + z),
    by_response(
      "five classes, 35% MAR",
      surveyed(function(n) sample(-2:2, n, TRUE)),
      y ~ x,
      method = "classes"
    )
  )
)
