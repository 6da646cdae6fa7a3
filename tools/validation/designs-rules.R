# Designs for the methods and the structure that rules ask for.

# A design at 20% missing completely at random, and at 50% missing at random.
at_two_rates <- function(method, name, make, column, driver, ...) {
  one <- function(rate, at_random) {
    label <- sprintf("%s, %d%% %s", name, 100 * rate, if (at_random) "MAR" else "MCAR")
    design(method, label, make, mechanism(column, driver, rate, at_random), ...)
  }
  list(one(0.2, FALSE), one(0.5, TRUE))
}

# The least-squares line of an outcome whose mean is `f(x)`, for a standard normal x.
line_of <- function(f) c(mean = normal_mean(f), x = normal_mean(function(x) x * f(x)))

# Counts and amounts ----------------------------------------------------------------

counts <- function(size) {
  function() {
    data <- add(predictors(500), years = runif(500, 0.5, 2))
    add(data, y = rnbinom(500, size, mu = years * exp(0.5 + 0.4 * x + 0.2 * z)))
  }
}
rate_fit <- function(d) log_linear(d$y, d$years, x = d$x, z = d$z)
rates <- c(intercept = 0.5, x = 0.4)
by_rate <- function(family) by_count(y ~ x + z, exposure = years, family = family)

count_covariate <- function() {
  data <- add(predictors(500), y = x)
  add(data, x = rpois(500, exp(0.5 + 0.3 * y)))[c("x", "y")]
}

spending <- one_predictor(400, function(x) {
  rbinom(400, 1, plogis(x)) * exp(0.3 * x + rnorm(400, 0, 0.5))
})
spending_fit <- function(d) weighted_squares(d$y, 1, x = d$x)
spending_line <- line_of(function(x) plogis(x) * exp(0.3 * x + 0.125))

amount_designs <- c(
  at_two_rates("poisson", "outcome", counts(1e9), "y", "x", rate_fit, rates, by_rate("poisson")),
  at_two_rates("negbin", "outcome", counts(2), "y", "x", rate_fit, rates, by_rate("negbin")),
  at_two_rates(
    "negbin",
    "Poisson outcome",
    counts(1e9),
    "y",
    "x",
    rate_fit,
    rates,
    by_rate("negbin")
  ),
  at_two_rates(
    "negbin",
    "covariate",
    count_covariate,
    "x",
    "y",
    function(d) least_squares(d$y, x = d$x),
    c(x = 0.3 / (1 + exp(0.545) * expm1(0.09))),
    by_count(x ~ y)
  ),
  unlist(
    recursive = FALSE,
    lapply(c("matching", "lognormal"), function(amount) {
      rule <- by_two_part(y ~ x, amount = amount)
      name <- paste("two-part,", amount)
      c(
        at_two_rates(name, "line", spending, "y", "x", spending_fit, spending_line, rule),
        at_two_rates(name, "share of zeros", spending, "y", "x", zeros_fit, c(mean = 0.5), rule)
      )
    })
  )
)

# Limited normal outcomes -----------------------------------------------------------

undetected <- function(column, limit) {
  function(data) {
    data[[column]][data[[column]] < limit] <- NA
    data
  }
}

bracketed <- function(data) {
  ends <- c(NA, -1, 0, 0.7, 1.5, NA)
  bracket <- replace(
    findInterval(data$y, ends[2:5]) + 1,
    runif(nrow(data)) < plogis(data$x - 1.5),
    NA
  )
  data.frame(data[c("x", "z")], low = ends[bracket], high = ends[bracket + 1])
}

above_zero <- function(x) qnorm(runif(length(x), pnorm(0, 0.5 + 0.5 * x), 1), 0.5 + 0.5 * x)
above_zero_line <- line_of(function(x) 0.5 + 0.5 * x + dnorm(0.5 + 0.5 * x) / pnorm(0.5 + 0.5 * x))
slopes <- c(x = 0.5, z = 0.3)

limited_designs <- c(
  list(
    design(
      "interval",
      "outcome, 40% undetected",
      linear_data,
      undetected("y", -0.3),
      linear_fit,
      c(mean = 0, slopes),
      by_interval(y ~ ., upper = -0.3)
    ),
    design(
      "interval",
      "covariate, 30% undetected",
      linear_data,
      undetected("x", -0.5),
      linear_fit,
      slopes,
      by_interval(x ~ ., upper = -0.5)
    ),
    design(
      "interval",
      "five brackets only, 20% MAR",
      linear_data,
      bracketed,
      linear_fit,
      c(mean = 0, slopes),
      by_interval(y ~ ., lower = low, upper = high)
    )
  ),
  at_two_rates(
    "truncated",
    "outcome",
    one_predictor(400, above_zero),
    "y",
    "x",
    slope_fit,
    above_zero_line,
    by_normal(y ~ x, lower = 0)
  ),
  at_two_rates(
    "pmm",
    "bounds that bind",
    function() add(linear_data(), band = findInterval(y, -1:1) + 1),
    "y",
    "x",
    linear_fit,
    slopes,
    list(leave(band), by_pmm(y ~ ., lower = c(NA, -1:1)[band], upper = c(-1:1, NA)[band]))
  ),
  at_two_rates(
    "normal in logs",
    "covariate",
    function() add(linear_data(), x = exp(x)),
    "x",
    "y",
    function(d) least_squares(d$y, x = log(d$x), z = d$z),
    slopes,
    by_normal(x ~ ., transform = log)
  ),
  at_two_rates(
    "normal, rounded",
    "outcome",
    function() add(linear_data(), y = round(3 * y)),
    "y",
    "x",
    linear_fit,
    3 * slopes,
    by_normal(y ~ ., round = TRUE)
  )
)

# Donors --------------------------------------------------------------------------

in_classes <- function() add(data.frame(x = sample(4, 400, TRUE)), y = 0.5 * x + rnorm(400))
pairs <- function() add(one_predictor(600, line)(), z = 0.5 * y + rnorm(600))

hide_pair <- function(data) {
  data[runif(nrow(data)) < plogis(0.7 * data$x - 1), c("y", "z")] <- NA
  data$z[runif(nrow(data)) < 0.1] <- NA
  data
}

matched <- function(scenario, name) {
  column <- scenario[[2]]
  rule <- by_pmm(all_of(column) ~ .)
  driver <- setdiff(c("x", "y"), column)
  at_two_rates(
    paste("pmm,", scenario[[1]]),
    name,
    scenario[[3]],
    column,
    driver,
    scenario[[4]],
    scenario[[5]],
    rule
  )
}

donor_designs <- c(
  at_two_rates(
    "hot deck",
    "four classes",
    in_classes,
    "y",
    "x",
    slope_fit,
    c(mean = 0, x = 0.5),
    by_hot_deck(y ~ factor(x))
  ),
  at_two_rates(
    "hot deck",
    "nearest",
    one_predictor(600, line),
    "y",
    "x",
    slope_fit,
    c(mean = 0, x = 0.5),
    by_hot_deck(y ~ x)
  ),
  list(design(
    "hot deck",
    "two columns from one donor",
    pairs,
    hide_pair,
    function(d) least_squares(d$z, slope = d$y),
    c(slope = 0.5),
    by_hot_deck(c(y, z) ~ x)
  )),
  matched(scenarios[[7]], "outcome"),
  matched(scenarios[[8]], "covariate"),
  matched(scenarios[[9]], "outcome"),
  matched(scenarios[[10]], "covariate")
)

interacting <- function() add(predictors(500), y = 0.5 * x + 0.3 * z + 0.4 * x * z + rnorm(500))

tree_designs <- unlist(
  recursive = FALSE,
  Map(
    c("tree", "forest"),
    c(by_tree, by_forest),
    f = function(method, rule) {
      hide <- mechanism("y", "x", 0.4, TRUE)
      product_fit <- function(d) least_squares(d$y, x = d$x, z = d$z, xz = d$x * d$z)
      list(
        design(
          method,
          "straight lines, 40% MAR",
          linear_data,
          hide,
          linear_fit,
          slopes,
          rule(y ~ .),
          judged = FALSE
        ),
        design(
          method,
          "interaction, 40% MAR",
          interacting,
          hide,
          product_fit,
          c(x = 0.5, xz = 0.4),
          rule(y ~ .),
          judged = FALSE
        )
      )
    }
  )
)

# Conditions, groups and weights ------------------------------------------------------

follow_up <- function(none) {
  function() {
    data <- add(data.frame(z = rnorm(600)), asked = runif(600) < plogis(0.7 * z))
    add(data, y = ifelse(asked, 1 + rpois(600, 2), none))
  }
}

condition_designs <- unlist(
  recursive = FALSE,
  lapply(c(0, NA), function(none) {
    name <- paste("filter and follow-up 30% MAR,", if (is.na(none)) "skips empty" else "skips zero")
    hide <- hide_all(c("asked", "y"), "z", 0.3)
    rule <- by_pmm(y ~ ., when = asked, otherwise = 0)
    list(
      design(
        "condition",
        paste0(name, ": share"),
        follow_up(none),
        hide,
        function(d) least_squares(d$asked),
        c(mean = 0.5),
        rule
      ),
      design(
        "condition",
        paste0(name, ": amount"),
        follow_up(none),
        hide,
        function(d) least_squares(d$y),
        c(mean = 1.5),
        rule
      )
    )
  })
)

two_groups <- function() {
  add(data.frame(x = rnorm(400), z = 0:1), y = (0.2 + 0.6 * z) * x + rnorm(400))
}

# Rows with a high outcome are sampled three times as often.
oversampled <- function(outcome) {
  function() {
    data <- add(one_predictor(1000, outcome)(), w = ifelse(y > 0, 1, 3))
    data[runif(1000) < 1 / data$w, ]
  }
}

weighted <- function(method, outcome, truth, rule) {
  fit <- function(d) weighted_squares(d$y, d$w, x = d$x)
  design(
    method,
    "weights that depend on the outcome, 30% MAR",
    oversampled(outcome),
    mechanism("y", "x", 0.3, TRUE),
    fit,
    truth,
    list(rule, weights = ~w)
  )
}

row_designs <- c(
  at_two_rates(
    "pmm",
    "two groups with their own slopes",
    two_groups,
    "y",
    "x",
    function(d) least_squares(d$y, x = d$x, z = d$z, xz = d$x * d$z),
    c(x = 0.2, xz = 0.6),
    list(groups = ~z)
  ),
  list(
    weighted("pmm", line, c(mean = 0, x = 0.5), by_pmm(y ~ .)),
    weighted("normal", line, c(mean = 0, x = 0.5), by_normal(y ~ .)),
    weighted("binary", function(x) rbinom(1000, 1, plogis(x)), line_of(plogis), by_logit(y ~ x))
  )
)

# Smaller models --------------------------------------------------------------------

with_auxiliaries <- function() {
  data <- add(predictors(300), common = rnorm(300))
  data <- add(data, y = 0.5 * x + 0.3 * z + 0.7 * common + 0.7 * rnorm(300))
  auxiliary <- cbind(data$common + matrix(rnorm(1200), 300), matrix(rnorm(1200), 300))
  auxiliary[runif(2400) < 0.15] <- NA
  cbind(data[c("x", "z", "y")], aux = auxiliary)
}

selected <- function(method) {
  rules <- list(select_predictors(method, keep = c(x, z, y)), maxit = 5)
  hide <- mechanism("y", "x", 0.4, TRUE)
  design(
    "selection",
    paste0(method, ", 40% MAR"),
    with_auxiliaries,
    hide,
    linear_fit,
    slopes,
    rules
  )
}

four_waves <- function() {
  add(data.frame(y1 = rnorm(300)), y2 = line(y1), y3 = line(y2), y4 = line(y3))
}

smaller_designs <- list(
  selected("correlation"),
  selected("stepwise"),
  design(
    "selection",
    "components, 40% MAR",
    with_auxiliaries,
    mechanism("y", "x", 0.4, TRUE),
    linear_fit,
    slopes,
    list(select_predictors("components", auxiliary = starts_with("aux")), leave(starts_with("aux")))
  ),
  design(
    "waves",
    "three later waves, each 30% MCAR",
    four_waves,
    function(data) Reduce(function(d, y) hiding(y, 0.3)(d), c("y2", "y3", "y4"), data),
    function(d) least_squares(d$y4, x = d$y3),
    c(x = 0.5),
    waves()
  )
)

rule_designs <- c(
  smaller_designs,
  amount_designs,
  limited_designs,
  donor_designs,
  condition_designs,
  row_designs,
  tree_designs
)
