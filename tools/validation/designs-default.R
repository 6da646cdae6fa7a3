# Designs for the default methods, and for normal draws.

# Each method, with the outcome and with a covariate missing -----------------------

linear_data <- function() add(predictors(300), y = 0.5 * x + 0.3 * z + rnorm(300))
linear_fit <- function(d) least_squares(d$y, x = d$x, z = d$z)

with_class <- function(class) {
  function() {
    d <- data.frame(z = rnorm(500))
    add(d, x = class(z), y = 0.5 * as.integer(x) + 0.3 * z + rnorm(500))
  }
}

graded_fit <- function(d) least_squares(d$y, x = as.integer(d$x), z = d$z)

graded_slopes <- function(cuts = c(-1.5, 0, 1)) {
  spread <- sqrt(0.9^2 + 0.4^2 + 2 * 0.3 * 0.9 * 0.4)
  # The mean of u^power times a sum over the cuts that x passes, where u is the standard score.
  expected <- function(weights, power) {
    normal_mean(function(u) u^power * drop(plogis(outer(spread * u, cuts, "-")) %*% weights))
  }
  variance <- expected(c(1, 3, 5), 0) - expected(c(1, 1, 1), 0)^2
  with_yz <- expected(c(1, 1, 1), 1) * c(0.9 + 0.3 * 0.4, 0.4 + 0.3 * 0.9) / spread
  slopes <- solve(matrix(c(variance, with_yz[2], with_yz[2], 1), 2), c(with_yz[1], 0.3))
  c(x = slopes[1], z = slopes[2])
}

scenarios <- list(
  list("pmm", "y", linear_data, linear_fit, c(x = 0.5, z = 0.3)),
  list("pmm", "x", linear_data, linear_fit, c(x = 0.5, z = 0.3)),
  list("normal", "y", linear_data, linear_fit, c(x = 0.5, z = 0.3), by_normal(y ~ .)),
  list("normal", "x", linear_data, linear_fit, c(x = 0.5, z = 0.3), by_normal(x ~ .)),
  list(
    "binary",
    "y",
    function() add(predictors(500), y = runif(500) < plogis(-0.5 + 0.7 * x + 0.3 * z)),
    function(d) logistic(d$y, x = d$x, z = d$z),
    c(intercept = -0.5, x = 0.7)
  ),
  list(
    "binary",
    "x",
    with_class(function(z) runif(500) < plogis(-0.5 + 0.7 * z)),
    linear_fit,
    c(x = 0.5, z = 0.3)
  ),
  list(
    "nominal",
    "y",
    function() add(predictors(500), y = draw_class(cbind(0, 0.6 * x, 0.5 * z - 0.4 * x - 0.3))),
    function(d) with(d[d$y != 3, ], logistic(y == 2, x = x, z = z)),
    c(intercept = 0, x = 0.6)
  ),
  list(
    "nominal",
    "x",
    with_class(function(z) draw_class(cbind(0, 0.6 * z, -0.3 - 0.4 * z))),
    function(d) least_squares(d$y, x2 = d$x == 2, x3 = d$x == 3, z = d$z),
    c(x2 = 0.5, x3 = 1)
  ),
  list(
    "ordered",
    "y",
    function() add(predictors(500), y = draw_grade(0.7 * x + 0.3 * z)),
    function(d) logistic(as.integer(d$y) > 2, x = d$x, z = d$z),
    c(intercept = 0, x = 0.7)
  ),
  list(
    "ordered",
    "x",
    # Here x follows proportional odds given y and z, so the slopes come from the joint moments.
    function() add(setNames(predictors(500), c("y", "z")), x = draw_grade(0.9 * y + 0.4 * z)),
    graded_fit,
    graded_slopes()
  )
)

crossed <- function(scenario, rate, at_random) {
  column <- scenario[[2]]
  design(
    scenario[[1]],
    sprintf(
      "%s, %d%% %s",
      if (column == "y") "outcome" else "covariate",
      100 * rate,
      if (at_random) "MAR" else "MCAR"
    ),
    scenario[[3]],
    mechanism(column, setdiff(c("x", "y"), column), rate, at_random),
    scenario[[4]],
    scenario[[5]],
    scenario[-(1:5)]
  )
}

core_designs <- unlist(
  recursive = FALSE,
  lapply(scenarios, function(scenario) {
    Map(crossed, list(scenario), c(0.2, 0.6, 0.4, 0.6), c(FALSE, FALSE, TRUE, TRUE))
  })
)

# Designs that are hard for other imputers ------------------------------------------

one_predictor <- function(n, outcome) {
  function() add(data.frame(x = rnorm(n)), y = outcome(x))
}
line <- function(x) 0.5 * x + rnorm(length(x))
slope_fit <- function(d) least_squares(d$y, x = d$x)
zeros_fit <- function(d) least_squares(d$y == 0)

# Half zeros, arising in three ways, each with its least-squares slope.
half_zeros <- list(
  "at random" = list(function(x) rbinom(length(x), 1, 0.5) * (4 + line(x)), 0.25),
  "by a floor" = list(function(x) pmax(0, line(x)), 0.25),
  "by a logit" = list(
    function(x) rbinom(length(x), 1, plogis(x)) * rgamma(length(x), 4, 2),
    normal_mean(function(x) 2 * x * plogis(x))
  )
)

zero_designs <- unlist(
  recursive = FALSE,
  Map(names(half_zeros), half_zeros, f = function(name, kind) {
    make <- one_predictor(400, kind[[1]])
    hide <- hiding("y", plogis(0.8 * x - 0.6))
    list(
      design(
        "pmm",
        paste0("half zeros ", name, ": slope"),
        make,
        hide,
        slope_fit,
        c(x = kind[[2]])
      ),
      design("pmm", paste0("half zeros ", name, ": share"), make, hide, zeros_fit, c(mean = 0.5))
    )
  })
)

with_noise <- function(make, count) {
  function() {
    data <- make()
    cbind(data, noise = matrix(rnorm(nrow(data) * count), nrow(data)))
  }
}

hide_all <- function(columns, driver, rate) {
  hiders <- lapply(columns, mechanism, driver, rate, TRUE)
  function(data) Reduce(function(data, hide) hide(data), hiders, data)
}

mixed_data <- function() {
  add(
    predictors(500),
    b = runif(500) < plogis(0.5 * z),
    g = draw_class(cbind(0, 0.5 * z, -0.5 * z)),
    q = draw_grade(0.7 * z),
    y = 0.4 * x + 0.5 * b + 0.5 * (g == 2) + 0.2 * as.integer(q) + 0.3 * z + rnorm(500)
  )
}

# Each of two columns lacks its own end of the rows, so that they share the middle.
overlapping <- function(name, shared, shape = identity, slope = 0.7, fit = slope_fit) {
  lost <- seq_len((1000 - shared) / 2)
  design(
    "pmm",
    sprintf("%s share %d of 1,000 rows", name, shared),
    function() add(data.frame(x = rnorm(1000)), y = shape(0.7 * x + sqrt(0.51) * rnorm(1000))),
    function(d) add(d, x = replace(x, lost, NA), y = replace(y, 1001 - lost, NA)),
    fit,
    c(x = slope)
  )
}

hard_designs <- list(
  overlapping("two columns that", 200),
  overlapping("two columns that", 60),
  # The residuals' spread grows with x, so even complete data need the sandwich.
  overlapping(
    "half zeros and a number that",
    200,
    function(y) pmax(y, 0),
    0.35,
    function(d) weighted_squares(d$y, 1, x = d$x)
  ),
  design(
    "pmm",
    "n = 1000, half MCAR",
    one_predictor(1000, line),
    hiding("y", 0.5),
    slope_fit,
    c(x = 0.5)
  ),
  design(
    "pmm",
    "sparse donors",
    one_predictor(300, line),
    hiding("y", plogis(x - 0.5)),
    slope_fit,
    c(mean = 0, x = 0.5)
  ),
  design(
    "pmm",
    "one binary predictor",
    function() add(data.frame(x = rbinom(400, 1, 0.5)), y = line(x)),
    hiding("y", 0.4),
    slope_fit,
    c(x = 0.5)
  ),
  design(
    "pmm",
    "a strong arm and a weak baseline",
    function() {
      add(data.frame(x = rnorm(300), z = rbinom(300, 1, 0.5)), y = 0.2 * x + 3 * z + rnorm(300))
    },
    hiding("y", 0.5),
    linear_fit,
    c(x = 0.2, z = 3)
  ),
  design(
    "pmm",
    "lognormal, analysed in logs",
    one_predictor(300, function(x) exp(line(x))),
    hiding("y", plogis(-0.5 - 0.7 * x)),
    function(d) least_squares(log(d$y), x = d$x),
    c(mean = 0, x = 0.5)
  ),
  design(
    "pmm",
    "five-point scale as numbers",
    function() {
      add(predictors(300), y = as.double(rbinom(300, 4, 0.5 + 0.15 * sin(x) + 0.1 * sin(z))))
    },
    hiding("y", 0.4),
    linear_fit,
    c(mean = 2, x = 0.6 * exp(-0.5), z = 0.4 * exp(-0.5))
  ),
  design(
    "pmm",
    "20 idle predictors",
    with_noise(linear_data, 20),
    hiding("y", plogis(0.7 * x - 0.5)),
    linear_fit,
    c(x = 0.5, z = 0.3)
  ),
  design(
    "pmm",
    "n = 60",
    one_predictor(60, line),
    hiding("y", plogis(0.7 * x - 1)),
    slope_fit,
    c(mean = 0, x = 0.5)
  ),
  design(
    "normal",
    "60 idle predictors",
    with_noise(linear_data, 60),
    hiding("y", plogis(0.7 * x - 0.5)),
    linear_fit,
    c(x = 0.5, z = 0.3),
    by_normal(y ~ .)
  ),
  design(
    "binary",
    "5% prevalence: share",
    one_predictor(600, function(x) runif(600) < plogis(x - 3.4)),
    hiding("y", plogis(0.7 * x - 0.5)),
    function(d) least_squares(d$y),
    c(mean = normal_mean(function(x) plogis(x - 3.4)))
  ),
  design(
    "binary",
    "15 idle predictors",
    with_noise(scenarios[[5]][[3]], 15),
    hiding("y", plogis(0.7 * x - 0.5)),
    scenarios[[5]][[4]],
    scenarios[[5]][[5]]
  ),
  design(
    "nominal",
    "three categories: share",
    one_predictor(300, function(x) draw_class(cbind(0, x / 2, -x / 2))),
    hiding("y", plogis(0.45 + 0.7 * x)),
    function(d) least_squares(d$y == 2),
    c(mean = normal_mean(function(x) exp(x / 2) / (1 + 2 * cosh(x / 2))))
  ),
  design(
    "ordered",
    "top grade: share",
    one_predictor(300, draw_grade),
    hiding("y", plogis(0.45 + 0.7 * x)),
    function(d) least_squares(d$y == 3),
    c(mean = normal_mean(function(x) plogis(x - 1)))
  ),
  design(
    "chained",
    "five columns, each 25% MAR",
    mixed_data,
    hide_all(c("x", "b", "g", "q", "y"), "z", 0.25),
    function(d) least_squares(d$y, x = d$x, b = d$b, g = d$g == 2, q = as.integer(d$q), z = d$z),
    c(x = 0.4, b = 0.5, g = 0.5, q = 0.2)
  )
)

# The imputation model is wrong here, so some bias stays however large the sample: x is graded
# before y is drawn, and then does not quite follow proportional odds given y.
wrong_model <- design(
  "ordered",
  "covariate, 60% MAR, odds not proportional",
  with_class(function(z) draw_grade(0.7 * z)),
  mechanism("x", "y", 0.6, TRUE),
  graded_fit,
  c(x = 0.5, z = 0.3)
)

default_designs <- c(core_designs, zero_designs, hard_designs, list(wrong_model))
