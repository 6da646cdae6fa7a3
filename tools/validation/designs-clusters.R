# Designs for clustered data. All clusters are of one size, which keeps the analyses in closed form.

clustered <- function(clusters, size, ...) {
  g <- rep(seq_len(clusters), each = size)
  data <- data.frame(g = g, w = rnorm(clusters)[g], x = 0.5 * rnorm(clusters)[g] + rnorm(length(g)))
  each <- function(sd = 1) rnorm(clusters, 0, sd)[g] # nolint: object_usage_linter. It is for `...`.
  eval(substitute(add(data, ...)))
}

cluster_means <- function(x, g) drop(rowsum(as.double(x), g)) / tabulate(g)

# The `df` are one for all, or else each fit's own.
joined_fits <- function(..., df = NULL) {
  fits <- list(...)
  df <- df %||% unlist(lapply(fits, function(fit) rep_len(fit$df, length(coef(fit)))))
  variances <- unlist(lapply(fits, function(fit) diag(fit$covariance)))
  quick_fit(unlist(lapply(fits, coef)), diag(variances, length(variances)), df)
}

# The ratio of mean squares between and within clusters, on the log scale: Fisher's z of the
# intraclass correlation. It is corrected for its bias, and its error comes from the clusters.
intraclass <- function(residuals, means, g, lost = 1) {
  clusters <- length(means)
  between <- length(g) / clusters * means^2 * clusters / (clusters - lost)
  within <- drop(rowsum(residuals^2, g)) / (length(g) / clusters - 1)
  influence <- between / mean(between) - within / mean(within)
  bias <- (var(within) / mean(within)^2 - var(between) / mean(between)^2) / (2 * clusters)
  quick_fit(
    c(icc = log(mean(between) / mean(within)) - bias),
    matrix(var(influence) / clusters),
    clusters - lost
  )
}

icc_truth <- function(ratio, size) log(1 + size * ratio)

# The random-intercept model with a contextual effect.
within_between <- function(d) {
  x <- cluster_means(d$x, d$g)
  y <- cluster_means(d$y, d$g)
  w <- cluster_means(d$w, d$g)
  between <- least_squares(y, between = x, w = w)
  within <- least_squares(d$y - y[d$g], within = d$x - x[d$g])
  residuals <- d$y - y[d$g] - coef(within)[2] * (d$x - x[d$g])
  variance <- vcov(within)[2, 2] * nrow(d) / (nrow(d) - length(x))
  joined_fits(
    between,
    quick_fit(coef(within)[2], matrix(variance), nrow(d) - length(x) - 1),
    intraclass(residuals, y - drop(cbind(1, x, w) %*% coef(between)), d$g, 3)
  )
}

# The mean of the clusters' own slopes, weighted as Swamy (1970) does, and their variance.
random_slopes <- function(d) {
  x <- d$x - cluster_means(d$x, d$g)[d$g]
  y <- d$y - cluster_means(d$y, d$g)[d$g]
  squares <- drop(rowsum(x^2, d$g))
  slopes <- drop(rowsum(x * y, d$g)) / squares
  noise <- sum((y - slopes[d$g] * x)^2) / (nrow(d) - 2 * length(slopes)) / squares
  weights <- 1 / (max(var(slopes) - mean(noise), 0) + noise)
  excess <- (slopes - mean(slopes))^2 * length(slopes) / (length(slopes) - 1) - noise
  quick_fit(
    c(slope = weighted.mean(slopes, weights), variance = mean(excess)),
    diag(c(1 / sum(weights), var(excess) / length(slopes))),
    length(slopes) - 1
  )
}

# A marginal logit with the clusters' sandwich, and the intraclass correlation of the outcome.
clustered_logit <- function(y, d) {
  fit <- logistic(y, x = d$x, w = d$w)
  x <- cbind(1, d$x, d$w)
  scores <- rowsum(x * drop(y - plogis(x %*% coef(fit))), d$g)
  fit$covariance <- vcov(fit) %*%
    crossprod(scores) %*%
    vcov(fit) *
    nrow(scores) /
    (nrow(scores) - 3)
  means <- cluster_means(y, d$g)
  joined_fits(fit, intraclass(y - means[d$g], means - mean(means), d$g), df = nrow(scores) - 3)
}

# The same for the grades as numbers.
clustered_grades <- function(d) {
  y <- as.double(d$y)
  fit <- least_squares(y, x = d$x, w = d$w)
  x <- cbind(1, d$x, d$w)
  scores <- rowsum(x * drop(y - x %*% coef(fit)), d$g) %*% solve(crossprod(x))
  fit$covariance <- crossprod(scores) * nrow(scores) / (nrow(scores) - 3)
  means <- cluster_means(y, d$g)
  joined_fits(fit, intraclass(y - means[d$g], means - mean(means), d$g), df = nrow(scores) - 3)
}

# What the analysis gives on 1,500 times as many clusters.
large_sample <- function(make, analyse, terms) {
  withr::with_seed(1, coef(analyse(make(150000))))[terms]
}

schools <- function(clusters = 100, size = 10) {
  clustered(
    clusters,
    size,
    y = 0.5 * x + 0.3 * cluster_means(x, g)[g] + 0.4 * w + each(0.6) + rnorm(length(g))
  )
}
school_truth <- function(size = 10) {
  c(within = 0.5, between = 0.8, w = 0.4, icc = icc_truth(0.36, size))
}

sloped <- function() clustered(100, 12, y = (0.5 + each(0.3)) * x + each(0.6) + rnorm(length(g)))
slope_truth <- c(slope = 0.5, variance = 0.09)

cross_level <- function() {
  clustered(100, 10, y = (0.5 + 0.4 * w + each(0.2)) * x + 0.4 * w + each(0.6) + rnorm(length(g)))
}

# The regression of the clusters' own slopes on their covariate.
slopes_on_w <- function(d) {
  x <- d$x - cluster_means(d$x, d$g)[d$g]
  squares <- drop(rowsum(x^2, d$g))
  slopes <- drop(rowsum(x * d$y, d$g)) / squares
  weighted_squares(slopes, 1 / (0.04 + 1 / squares), product = cluster_means(d$w, d$g))
}

hide_clusters <- function(column, driver) {
  function(data) {
    gone <- runif(max(data$g)) < plogis(-1 + cluster_means(data[[driver]], data$g))
    data[[column]][gone[data$g]] <- NA
    data
  }
}

both <- function(first, second) function(data) second(first(data))

# Patients leave after a high value.
visits <- function() {
  clustered(
    200,
    5,
    x = rep(-2:2, 200) / 2,
    y = (0.5 + each(0.6)) * x + each() + rnorm(length(g), 0, 0.7)
  )
}
leaving <- function(data) {
  leaves <- rbind(FALSE, FALSE, matrix(runif(nrow(data)) < plogis(-2 + 0.7 * data$y), 5)[2:4, ])
  data$y[apply(leaves, 2, cumsum) > 0] <- NA
  data
}

# Three classes of four pupils in each school.
nested <- function() {
  clustered(
    80,
    12,
    class = rep(1:3, 80, each = 4),
    y = 0.5 * x + each(0.6) + rep(rnorm(240, 0, 0.5), each = 4) + rnorm(960)
  )
}
nested_fit <- function(d) {
  class <- rep(1:240, each = 4)
  left <- d$y - 0.5 * d$x
  classes <- cluster_means(left, class)
  means <- cluster_means(left, d$g)
  mean_squares <- c(
    pupil = sum((left - classes[class])^2) / 720,
    class = 4 * sum((classes - rep(means, each = 3))^2) / 160,
    school = 12 * var(means)
  )
  df <- c(720, 160, 79)
  joined_fits(within_between(d), quick_fit(log(mean_squares) + 1 / df, diag(2 / df), df))
}

graded_schools <- function(clusters = 100) {
  clustered(clusters, 10, eta = 0.7 * x + 0.4 * w + each(), y = draw_grade(eta), eta = NULL)
}
passed <- function(cut) function(clusters = 100) add(graded_schools(clusters), y = y >= cut)
classed_schools <- function(clusters = 100) {
  clustered(clusters, 10, y = draw_class(cbind(0, 0.7 * x + each(), 0.4 * w + each(0.7))))
}

class_design <- function(name, make, event) {
  analyse <- function(d) clustered_logit(as.double(event(d$y)), d)
  design(
    "multilevel probit",
    paste(name, "outcome, 40% MAR"),
    make,
    mechanism("y", "x", 0.4, TRUE),
    analyse,
    function() large_sample(make, analyse, c("intercept", "x", "w", "icc")),
    by_multilevel(y ~ . + (1 | g))
  )
}

number_designs <- function(draw) {
  one <- function(name, make, hide, analyse, truth, formula, ...) {
    rule <- by_multilevel(formula, draw = draw)
    design(paste("multilevel", draw), name, make, hide, analyse, truth, rule, ...)
  }
  outcome <- mechanism("y", "x", 0.4, TRUE)
  intercept <- y ~ . + (1 | g)
  list(
    one("outcome, 40% MAR", schools, outcome, within_between, school_truth(), intercept),
    one(
      "20 clusters of 30, 40% MAR",
      \() schools(20, 30),
      outcome,
      within_between,
      school_truth(30),
      intercept
    ),
    one(
      "300 clusters of 3, 40% MAR",
      \() schools(300, 3),
      outcome,
      within_between,
      school_truth(3),
      intercept
    ),
    one(
      "whole clusters missing",
      schools,
      hide_clusters("y", "x"),
      within_between,
      school_truth(),
      intercept
    ),
    one(
      "covariate, 40% MAR",
      schools,
      mechanism("x", "y", 0.4, TRUE),
      within_between,
      school_truth(),
      x ~ . + (1 | g)
    ),
    one(
      "a cluster's own column",
      schools,
      hide_clusters("w", "y"),
      within_between,
      school_truth(),
      w ~ . + (1 | g)
    ),
    one(
      "random slope, outcome 40% MAR",
      sloped,
      outcome,
      random_slopes,
      slope_truth,
      y ~ . + (1 + x | g)
    ),
    one(
      "five visits with dropout",
      visits,
      leaving,
      random_slopes,
      c(slope = 0.5, variance = 0.36),
      y ~ x + (1 + x | g)
    ),
    one(
      "classes in schools, 40% MAR",
      nested,
      outcome,
      nested_fit,
      c(within = 0.5, pupil = 0, class = log(2), school = log(6.32)),
      y ~ . + (1 | g / class)
    )
  )
}

cluster_designs <- c(
  number_designs("matching"),
  # Normal draws differ only in their last step.
  number_designs("normal")[c(1, 5, 7, 8)],
  list(
    design(
      "multilevel matching",
      "three columns, two by default",
      schools,
      both(hide_all(c("x", "y"), "w", 0.25), \(d) add(d, w = replace(w, g %% 5 == 0, NA))),
      within_between,
      school_truth(),
      by_multilevel(y ~ . + (1 | g))
    ),
    class_design("binary", passed("2"), identity),
    class_design("ordered", graded_schools, \(y) y >= "3"),
    design(
      "multilevel probit",
      "ordered outcome as a score, 40% MAR",
      graded_schools,
      mechanism("y", "x", 0.4, TRUE),
      clustered_grades,
      \() large_sample(graded_schools, clustered_grades, c("mean", "x", "w", "icc")),
      by_multilevel(y ~ . + (1 | g))
    ),
    class_design("nominal", classed_schools, \(y) y == "2"),
    design(
      "single level",
      "clustered outcome, 40% MAR",
      schools,
      mechanism("y", "x", 0.4, TRUE),
      within_between,
      school_truth(),
      leave(g),
      judged = FALSE
    ),
    design(
      "multilevel matching",
      "random slope, covariate 40% MAR",
      sloped,
      mechanism("x", "y", 0.4, TRUE),
      random_slopes,
      slope_truth,
      by_multilevel(y ~ . + (1 + x | g))
    ),
    design(
      "analysis model",
      "contextual effect, covariate 40% MAR",
      schools,
      mechanism("x", "y", 0.4, TRUE),
      within_between,
      school_truth(),
      analysis_model(y ~ x + w + (1 | g))
    ),
    design(
      "analysis model",
      "square in clusters, a pile at the top",
      \() clustered(60, 10, x = pmin(x, 0.8), y = x + x^2 + each(0.5) + rnorm(600)),
      mechanism("x", "y", 0.3, TRUE),
      function(d) {
        own <- function(v) v - cluster_means(v, d$g)[d$g]
        fit <- least_squares(own(d$y), x = own(d$x), square = own(d$x^2))
        quick_fit(coef(fit), vcov(fit) * fit$df / 538, 538)
      },
      c(x = 1, square = 1),
      analysis_model(y ~ x + I(x^2) + (1 | g))
    ),
    design(
      "analysis model",
      "product with a cluster's own column",
      cross_level,
      hide_clusters("w", "y"),
      slopes_on_w,
      c(mean = 0.5, product = 0.4),
      analysis_model(y ~ x * w + (1 + x | g))
    ),
    design(
      "analysis model",
      "multilevel logit, covariate 40% MAR",
      passed("2"),
      mechanism("x", "y", 0.4, TRUE),
      \(d) clustered_logit(d$y, d),
      \() large_sample(passed("2"), \(d) clustered_logit(d$y, d), c("x", "w", "icc")),
      analysis_model(y ~ x + w + (1 | g), binomial)
    )
  )
)
