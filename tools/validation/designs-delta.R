# Designs for data that are missing not at random. Each is a pattern mixture, so its delta is known.

# `outcome` takes x and whether the row is `lost`, as 40% are, the more often the higher x.
mixture <- function(outcome) {
  function() {
    add(data.frame(x = rnorm(500)), lost = runif(500) < lost_share(x), y = outcome(x, lost))
  }
}
lost_share <- function(x) plogis(0.7 * x - 0.45)
hide_lost <- function(data) data.frame(x = data$x, y = replace(data$y, data$lost, NA))

# `mean` takes the same.
shifted <- function(name, mean, draw, rule, ...) {
  expected <- function(x) lost_share(x) * mean(x, 1) + (1 - lost_share(x)) * mean(x, 0)
  make <- mixture(function(x, lost) draw(mean(x, lost)))
  design("delta", name, make, hide_lost, spending_fit, line_of(expected), rule, ...)
}
noisy <- function(mean) mean + rnorm(length(mean))
by_one <- function(x, lost) 0.5 * x - lost

both_lost <- function() {
  data <- add(data.frame(a = runif(600) < 0.3, b = runif(600) < 0.3), e = rnorm(600))
  add(data, x = e + a, y = 0.5 * e + sqrt(0.75) * rnorm(600) + b)
}

delta_designs <- list(
  shifted("normal, shifted", by_one, noisy, by_normal(y ~ x, delta = -1)),
  shifted("matching, shifted", by_one, noisy, by_pmm(y ~ x, delta = -1)),
  shifted("matching, taken as at random", by_one, noisy, by_pmm(y ~ x), judged = FALSE),
  shifted(
    "normal, shifted by an expression",
    function(x, lost) 0.5 * x + lost * x,
    noisy,
    by_normal(y ~ x, delta = x)
  ),
  design(
    "delta",
    "matching, scaled",
    mixture(function(x, lost) (5 + line(x)) * 1.3^lost),
    hide_lost,
    spending_fit,
    line_of(function(x) (5 + 0.5 * x) * (1 + 0.3 * lost_share(x))),
    by_pmm(y ~ x, delta = 1.3, delta_as = "scale")
  ),
  shifted(
    "log odds",
    function(x, lost) plogis(0.5 * x - lost),
    function(p) rbinom(500, 1, p),
    by_logit(y ~ x, delta = -1)
  ),
  shifted(
    "log rate",
    function(x, lost) exp(0.3 * x + 0.5 * lost),
    function(mean) rpois(500, mean),
    by_count(y ~ x, delta = 0.5)
  ),
  design(
    "delta",
    "log amount of a two-part column",
    mixture(function(x, lost) rbinom(500, 1, 0.5) * exp(0.3 * x + 0.4 * lost + rnorm(500, 0, 0.5))),
    hide_lost,
    spending_fit,
    line_of(function(x) 0.5 * exp(0.3 * x + 0.125) * (1 + expm1(0.4) * lost_share(x))),
    by_two_part(y ~ x, delta = 0.4)
  ),
  shifted("interval", by_one, noisy, by_interval(y ~ x, upper = 50, delta = -1)),
  design(
    "delta",
    "ordered log odds",
    mixture(function(x, lost) draw_grade(0.5 * x - lost)),
    hide_lost,
    function(d) weighted_squares(d$y > 1, 1, x = d$x),
    line_of(function(x) {
      plogis(0.5 * x) * (1 - lost_share(x)) + lost_share(x) * plogis(0.5 * x - 1)
    }),
    by_logit(y ~ x, delta = -1)
  ),
  design(
    "delta",
    "nominal log odds",
    mixture(function(x, lost) draw_class(cbind(0, 0, 0.5 * x - lost))),
    hide_lost,
    function(d) weighted_squares(d$y == 3, 1, x = d$x),
    line_of(function(x) {
      plogis(0.5 * x - log(2)) * (1 - lost_share(x)) + lost_share(x) * plogis(0.5 * x - 1 - log(2))
    }),
    by_logit(y ~ x, delta = -1, delta_level = "3")
  ),
  design(
    "delta",
    "two columns, with indicators",
    both_lost,
    function(d) data.frame(x = replace(d$x, d$a, NA), y = replace(d$y, d$b, NA)),
    function(d) weighted_squares(d$y, 1, x = d$x - 0.3),
    c(mean = 0.3, x = 0.5 / 1.21),
    list(by_normal(c(x, y) ~ ., delta = 1), indicators = TRUE)
  )
)

# 300 patients at three visits, whose errors are correlated 0.6 from one to the next. The drug gains
# 0.3 a visit, and 30% leave after the first. `after` is then the drug's mean at the last.
referenced <- function(assumption, after) {
  make <- function() {
    errors <- matrix(rnorm(900), 300) %*% chol(0.6^abs(outer(1:3, 1:3, "-")))
    data.frame(x = 0:1, y = errors + outer(rep(0:1, 150), 0.3 * 1:3))
  }
  hide <- function(data) `[<-`(data, runif(300) < 0.3, 3:4, NA)
  rule <- by_reference(y.1:y.3 ~ x, arm = x, reference = 0, assumption = assumption)
  fit <- function(d) least_squares(d$y.3, x = d$x)
  design(
    "reference",
    assumption,
    make,
    hide,
    fit,
    c(x = 0.7 * 0.9 + 0.3 * after),
    rule,
    judged = assumption == "mar"
  )
}

delta_designs <- c(
  delta_designs,
  Map(
    referenced,
    c("mar", "jump", "copy_reference", "copy_increments", "last_mean"),
    c(0.9, 0, 0.3 * 0.36, 0.3, 0.3)
  )
)
