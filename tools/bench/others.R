# The remaining ways of imputing beside the nearest thing in mice or in R, on one thread each.

source("tools/bench/timing.R")

numbers <- workload("numeric", n = 8000, numeric = 18, rate = 0.25, seed = 5)
mixed <- workload("mixed", n = 3000, numeric = 8, binary = 3, nominal = 2, ordered = 2, seed = 6)
wide <- workload("wide", n = 1500, numeric = 60, seed = 7)
names(wide) <- paste0(letters[1:10], "_", rep(1:6, each = 10))
in_mice <- function(data, ...) mice::mice(data, m = 2, maxit = 5, printFlag = FALSE, ...)
ours <- function(data, ...) impute(data, ..., m = 2, maxit = 5, seed = 1, threads = 1)
for_all <- function(rule, ...) function() ours(numbers, rule(everything() ~ ., ...))
as_method <- function(method) function() in_mice(numbers, method = method)

resampled <- function(y, x, new) {
  rows <- sample(length(y), replace = TRUE)
  fit <- .lm.fit(cbind(1, as.matrix(x))[rows, ], y[rows])
  drop(cbind(1, as.matrix(new)) %*% fit$coefficients) + sample(fit$residuals, nrow(new), TRUE)
}

trained <- list(ours(mixed[1:2000, ]), in_mice(mixed[1:2000, ]))
where <- is.na(mixed) | (row(mixed) <= 300 & col(mixed) == 2)
wave <- rep(1:6, each = 10)
near <- (abs(outer(wave, wave, "-")) <= 1) - diag(60)

# mice lacks these, so the peer is one fit by the usual function, without any draw.
outcomes <- transform(numbers[1:9], y = rnbinom(8000, 2, mu = exp(x1 / 50)), low = pmax(x1, 45))
outcomes[2:9] <- complete(ours(outcomes))[2:9]
outcomes$y[1:2000] <- NA
detected <- transform(outcomes[-c(1, 10)], low = replace(low, low == 45, NA))
one_draw <- function(data, rule) {
  function() impute(data, rule, m = 10, seed = 1, threads = 1)
}
ten <- function(fit) function() replicate(10, fit(), simplify = FALSE)

tasks <- list(
  "`by_mean(~ 1)`; mean" = c(
    function() ours(numbers, by_mean(everything() ~ 1)),
    as_method("mean")
  ),
  "`by_mean()`; norm.predict" = c(for_all(by_mean), as_method("norm.predict")),
  "`by_mean(noise = TRUE)`; norm.nob" = c(for_all(by_mean, noise = TRUE), as_method("norm.nob")),
  "classic matching; pmm" = c(for_all(by_pmm, classic = TRUE, donors = 5), as_method("pmm")),
  "`by_function()`; norm.boot" = c(for_all(by_function, resampled), as_method("norm.boot")),
  "hot deck on three columns; pmm on those" = c(
    function() ours(mixed, by_hot_deck(c(x4, x5) ~ x1 + b1 + g1), leave(!c(x1, x4, x5, b1, g1))),
    function() in_mice(mixed[c("x1", "x4", "x5", "b1", "g1")])
  ),
  "`where`" = c(function() ours(mixed, where = where), function() in_mice(mixed, where = where)),
  "`impute_more()`; mice.mids" = c(
    function() impute_more(trained[[1]], maxit = 5, threads = 1),
    function() mice::mice.mids(trained[[2]], maxit = 5, printFlag = FALSE)
  ),
  "`impute_new()`; mice.mids" = c(
    function() impute_new(trained[[1]], mixed[2001:3000, ], maxit = 5, threads = 1),
    function() mice::mice.mids(trained[[2]], mixed[2001:3000, ], maxit = 5, printFlag = FALSE)
  ),
  "`select_predictors()`; quickpred" = c(
    function() ours(wide, select_predictors("correlation")),
    function() in_mice(wide, predictorMatrix = mice::quickpred(wide))
  ),
  "`waves()`; the same predictors" = c(
    function() ours(wide, waves()),
    function() in_mice(wide, predictorMatrix = `dimnames<-`(near, dimnames(cor(wide))))
  ),
  "`by_count()`; glm.nb" = c(
    one_draw(outcomes, by_count(y ~ .)),
    ten(function() MASS::glm.nb(y ~ ., outcomes))
  ),
  "`by_two_part()`; glm and lm" = c(
    one_draw(outcomes, by_two_part(y ~ ., amount = "lognormal")),
    ten(function() list(glm(y > 0 ~ ., binomial, outcomes), lm(log(y) ~ ., outcomes, y > 0)))
  ),
  "`by_interval()`; survreg" = c(
    one_draw(detected, by_interval(low ~ ., upper = 45)),
    ten(function() {
      formula <- survival::Surv(low, low > 45, type = "left") ~ .
      survival::survreg(formula, outcomes[-c(1, 10)], dist = "gaussian")
    })
  )
)

writeLines(c("| lacuna; peer | peer, s | lacuna, s | times the peer |", "|---|--:|--:|--:|"))
for (name in names(tasks)) {
  times <- c(typical(tasks[[name]][[1]]), seconds(suppressWarnings(tasks[[name]][[2]]())))
  cat(sprintf("| %s | %.3g | %.2g | %.0f |\n", name, times[2], times[1], times[2] / times[1]))
}
