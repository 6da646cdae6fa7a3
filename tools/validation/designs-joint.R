# Designs for the joint normal model. In each, at least two columns have gaps.

all_joint <- function(...) by_joint_normal(everything() ~ 1, ...)

joint <- function(
  name,
  make,
  analyse,
  truth,
  rule = all_joint(),
  columns = c("x", "y"),
  rate = 0.3
) {
  label <- sprintf("%s, each %.0f%% MAR", name, 100 * rate)
  design("joint normal", label, make, hide_all(columns, "z", rate), analyse, truth, rule)
}

# The data follow a logit, and not the model's probit.
rare <- function(z) runif(length(z)) < plogis(0.7 * z - 2.4)
rare_share <- normal_mean(function(z) plogis(0.7 * z - 2.4))
rare_outcome <- function() add(predictors(1000), y = runif(1000) < plogis(0.6 * x + 0.3 * z - 2.4))

with_idle_gaps <- function() {
  data <- with_noise(linear_data, 15)()
  data[-(1:3)] <- lapply(data[-(1:3)], function(x) replace(x, runif(300) < 0.15, NA))
  data
}

of_scenario <- function(name, k) {
  joint(name, scenarios[[k]][[3]], scenarios[[k]][[4]], scenarios[[k]][[5]])
}
mixed <- hard_designs[[length(hard_designs)]]
as_mixed <- function(name, rule) {
  design("joint normal", name, mixed$make, mixed$hide, mixed$analyse, mixed$truth, rule)
}

joint_designs <- list(
  joint("numbers", linear_data, linear_fit, c(mean = 0, slopes)),
  joint("numbers", linear_data, linear_fit, c(mean = 0, slopes), rate = 0.55),
  joint("n = 60", function() linear_data()[1:60, ], linear_fit, slopes),
  joint("15 idle columns with gaps", with_idle_gaps, linear_fit, slopes),
  joint("uniform prior", linear_data, linear_fit, slopes, all_joint(prior = "uniform")),
  joint("ridge prior", linear_data, linear_fit, slopes, all_joint(ridge = 1)),
  joint("overdispersed starts", linear_data, linear_fit, slopes, all_joint(overdispersed = TRUE)),
  joint(
    "bounds that bind",
    function() add(linear_data(), band = findInterval(y, -1:1) + 1),
    linear_fit,
    slopes,
    list(
      leave(band),
      by_joint_normal(
        c(x, y) ~ z,
        lower = list(y = c(NA, -1:1)[band]),
        upper = list(y = c(-1:1, NA)[band])
      )
    )
  ),
  joint(
    "10% binary: share",
    with_class(rare),
    function(d) least_squares(d$x),
    c(mean = rare_share)
  ),
  joint("10% binary covariate", with_class(rare), linear_fit, slopes),
  joint(
    "10% binary outcome",
    rare_outcome,
    function(d) logistic(d$y, x = d$x, z = d$z),
    c(intercept = -2.4, x = 0.6)
  ),
  joint(
    "10% binary covariate as a fraction",
    function() add(with_class(rare)(), x = as.double(x)),
    linear_fit,
    slopes,
    all_joint(latent = FALSE)
  ),
  design(
    "joint normal",
    "10% binary share from rounded indicators, each 30% MAR",
    with_class(rare),
    hide_all(c("x", "y"), "z", 0.3),
    function(d) least_squares(d$x),
    c(mean = rare_share),
    all_joint(latent = FALSE),
    judged = FALSE
  ),
  of_scenario("nominal outcome", 7),
  of_scenario("nominal covariate", 8),
  of_scenario("ordered outcome", 9),
  of_scenario("ordered covariate", 10),
  as_mixed("five mixed columns, each 25% MAR", all_joint()),
  as_mixed("three of those five, among chained equations", by_joint_normal(c(x, b, y) ~ .)),
  design(
    "joint normal",
    "weights that depend on the outcome, each 30% MAR",
    function() add(oversampled(line)(), z = rnorm(length(x))),
    hide_all(c("x", "y"), "z", 0.3),
    function(d) weighted_squares(d$y, d$w, x = d$x),
    c(mean = 0, x = 0.5),
    list(by_joint_normal(c(x, y) ~ .), weights = ~w)
  )
)
