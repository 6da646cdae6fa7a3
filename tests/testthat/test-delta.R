withr::local_seed(1)
data <- transform(people(3000), visits = rpois(3000, 3), spent = rbinom(3000, 1, 0.6) * rexp(3000))
one_gap <- function(column) with_gaps(data, column, share = 0.4)
run <- function(data, ...) impute(data, ..., m = 5, seed = 1)
gaps_of <- function(data, column) rep(which(is.na(data[[column]])), 5)

test_that("a delta of zero is the plain run, exactly", {
  gappy <- with_gaps(data[1:300, ])
  rules <- function(...) {
    list(
      by_pmm(weight ~ ., ...),
      by_normal(height ~ ., ..., lower = 1.5),
      by_logit(c(smokes, region, health) ~ ., ...),
      by_count(visits ~ ., ...),
      by_two_part(spent ~ ., ...)
    )
  }
  plain <- run(gappy, rules())
  expect_identical(run(gappy, rules(delta = 0))$imp, plain$imp)
  expect_identical(run(gappy, rules(delta = 0 * age))$imp, plain$imp)
  whole <- one_gap("visits")
  expect_identical(run(whole, by_pmm(visits ~ ., delta = 0))$imp, run(whole)$imp)
})

test_that("numbers are shifted or scaled, row by row", {
  gappy <- one_gap("weight")
  old <- gappy$age[gaps_of(gappy, "weight")] > 50
  for (method in c(by_pmm, by_normal)) {
    drawn <- function(...) imputed(run(gappy, method(weight ~ ., ...)), "weight")
    expect_equal(drawn(delta = -200 * (age > 50)), drawn() - 200 * old)
    expect_equal(drawn(delta = 1.5, delta_as = "scale"), drawn() * 1.5)
  }
  logged <- function(...) imputed(run(gappy, by_normal(weight ~ ., transform = log, ...)), "weight")
  expect_equal(logged(delta = log(2)), 2 * logged())
  amounts <- function(...) imputed(run(one_gap("spent"), by_two_part(spent ~ ., ...)), "spent")
  expect_equal(amounts(delta = log(3)), 3 * amounts())
  expect_type(complete(run(one_gap("visits"), by_pmm(visits ~ ., delta = 0.5)))$visits, "double")
})

test_that("bounds hold for the shifted value, which is truncated and not clipped", {
  gappy <- data.frame(y = hide(rnorm(8000), 0.5))
  rules <- list(
    by_normal(y ~ 1, delta = 2, upper = 2, truncated = FALSE),
    by_pmm(y ~ 1, delta = 2, upper = 2)
  )
  for (rule in rules) {
    drawn <- imputed(run(gappy, rule), "y")
    expect_lte(max(drawn), 2)
    expect_equal(mean(drawn), 2 - sqrt(2 / pi), tolerance = 0.04)
  }
  low <- data.frame(y = replace(y <- rnorm(8000), y < 0, NA))
  drawn <- imputed(run(low, by_interval(y ~ 1, upper = 0, delta = -1)), "y")
  expect_equal(mean(drawn), -1 - dnorm(1) / pnorm(1), tolerance = 0.05)
})

test_that("log odds and log rates move by the delta, which the marginal difference shows", {
  cases <- list(
    list("smokes", by_logit(smokes ~ 1, delta = 0.8), function(x) qlogis(mean(x == "yes"))),
    list("smokes", by_logit(smokes ~ 1, delta = 0.8, delta_level = "no"), \(x) {
      qlogis(mean(x == "no"))
    }),
    list("region", by_logit(region ~ 1, delta = 0.8, delta_level = "s"), \(x) {
      qlogis(mean(x == "s"))
    }),
    list("region", by_logit(region ~ 1, delta = 0.8), function(x) qlogis(mean(x != "n"))),
    list("health", by_logit(health ~ 1, delta = 0.8), function(x) qlogis(mean(x > "b"))),
    list("visits", by_count(visits ~ 1, delta = 0.8), function(x) log(mean(x)))
  )
  for (case in cases) {
    gappy <- one_gap(case[[1]])
    imp <- impute(gappy, case[[2]], m = 40, seed = 1)
    drawn <- do.call(c, unname(imp$imp[[case[[1]]]]))
    expect_lt(abs(case[[3]](drawn) - case[[3]](na.omit(gappy[[case[[1]]]])) - 0.8), 0.05)
    expect_lt(abs(imp$deltas$marginal - 0.8), 0.05)
  }
})

test_that("a delta takes part in the chain, and may use imputed columns", {
  z <- rnorm(4000)
  gappy <- data.frame(a = z + rnorm(4000), b = z + rnorm(4000), g = z > 0)
  gappy[1:1500, 1:2] <- NA
  gappy$b[1501:1600] <- NA
  moved <- function(...) {
    mean(imputed(run(gappy[1:2], by_normal(c(b) ~ .), by_normal(a ~ ., ...)), "b"))
  }
  expect_equal(moved(delta = 2) - moved(), 2 * 0.5 * 1500 / 1600, tolerance = 0.1)
  gappy$g[1:700] <- NA
  done <- complete(run(gappy, by_normal(a ~ 1, delta = 100 * g), g ~ 1))[1:1500, ]
  expect_identical(done$a > 50, done$g)
})

test_that("indicators recover a pattern mixture, and skip those that cannot be estimated", {
  lost <- matrix(runif(40000) < 0.3, ncol = 2)
  errors <- matrix(rnorm(40000), ncol = 2) %*% chol(matrix(c(1, 0.5, 0.5, 1), 2))
  full <- as.data.frame(errors + lost)
  gappy <- as.data.frame(replace(errors + lost, lost, NA))
  rule <- by_normal(c(V1, V2) ~ ., delta = 1)
  imp <- run(gappy, rule, indicators = TRUE)
  expect_lt(max(abs(colMeans(complete(imp, "stacked")) - colMeans(full))), 0.02)
  expect_equal(imp$deltas$marginal, c(1, 1), tolerance = 0.06)
  expect_gt(min(run(gappy, rule)$deltas$marginal), max(imp$deltas$marginal))
  gappy$V2[lost[, 1]] <- NA
  plan <- imputation_plan(gappy, rule, indicators = TRUE)
  expect_identical(plan$predictors, list("missing(V2)", "V1"))
})

test_that("mistaken deltas are refused", {
  expect_refusal(run(one_gap("smokes"), by_pmm(smokes ~ ., delta = 1)), "columns")
  expect_refusal(run(one_gap("weight"), by_pmm(weight ~ ., delta = region)), "delta")
  expect_refusal(run(one_gap("weight"), by_pmm(weight ~ ., delta = 0, delta_as = "scale")), "delta")
  expect_refusal(
    run(one_gap("region"), by_logit(region ~ ., delta = 1, delta_level = "w")),
    "delta"
  )
  expect_refusal(by_pmm(weight ~ ., delta_as = "scale"), "argument")
})

test_that("each point of a grid is that run, whether it is computed or interpolated", {
  gappy <- with_gaps(data[1:400, c("age", "weight", "smokes")], "weight", 0.4)
  calls <- 0
  counted <- function(fit) {
    calls <<- calls + 1
    fit
  }
  rule <- by_pmm(weight ~ ., delta = d * (smokes == "yes") + e * (smokes == "no"))
  direct <- function(data, d, e) {
    rule <- by_pmm(weight ~ ., delta = d * (smokes == "yes") + e * (smokes == "no"))
    unlist(tidy(pool_glm(run(data, rule), weight ~ smokes), conf.int = TRUE)[2, -1])
  }
  grid <- list(d = seq(-10, 30, 5), e = c(0, 4, 9, 10))
  for (gappy in list(gappy, with_gaps(gappy, "age", seed = 2))) {
    calls <- 0
    tipped <- tipping_point(gappy, counted(lm(weight ~ smokes)), rule, grid = grid, m = 5, seed = 1)
    expect_identical(calls / 5, if (anyNA(gappy$age)) 36 else 7)
    for (k in c(3, 14, 29)) {
      expect_equal(unlist(tipped[k, 3:9]), direct(gappy, tipped$d[k], tipped$e[k]))
    }
  }
  expect_s3_class(plot(tipped), "ggplot")
  expect_output(print(tipped), "changes at:")
})

test_that("the tipping point is where the interval meets the null", {
  gappy <- one_gap("weight")[1:500, ]
  rule <- by_normal(weight ~ smokes, delta = d * (smokes == "yes"))
  tip <- function(d, ...) {
    tipping_point(gappy, weight ~ smokes, rule, grid = list(d = d), seed = 1, ...)
  }
  tipped <- tip(-5:20)
  found <- attr(tipped, "tipping")$d
  expect_length(found, 2)
  expect_equal(tip(found)$p.value, c(0.05, 0.05), tolerance = 0.01)
  expect_equal(diff(tipped$estimate), rep(mean(is.na(gappy$weight[gappy$smokes == "yes"])), 25))
  expect_equal(tip(0, null = tipped$estimate[6])$p.value, 1)
  expect_snapshot(tip(c(0, 5, 10)))
  withr::local_pdf(NULL)
  expect_no_warning(ggplot2::ggplotGrob(plot(tipped)))

  binary <- by_logit(smokes ~ ., delta = d * (age > 50))
  curve <- tipping_point(
    one_gap("smokes"),
    smokes ~ age,
    binary,
    grid = list(d = -3:3),
    family = binomial,
    seed = 1
  )
  expect_true(all(diff(curve$estimate) > 0))
  expect_refusal(tipping_point(gappy, weight ~ smokes, grid = list(d = 1:2)), "argument")
  expect_refusal(
    tipping_point(gappy, weight ~ smokes + age, rule, grid = list(d = 1:2)),
    "argument"
  )
})
